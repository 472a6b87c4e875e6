#include "kernels/view.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>

namespace opserve {

View View::Dense(Shape shape) {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = std::ranges::count(shape, 0) > 0 ? 0 : 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return {std::move(shape), std::move(strides)};
}

int64_t View::elements() const { return TensorSpec{DType::kU8, shape}.elements(); }

bool View::dense() const {
  if (elements() == 0) return true;
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return false;
    stride *= shape[axis];
  }
  return offset == 0;
}

int64_t View::PlaceOf(int64_t index) const {
  int64_t place = offset;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    place += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return place;
}

std::vector<int> View::Order() const {
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const auto moves = [&](int axis) { return shape[axis] > 1 && strides[axis] != 0; };
  std::vector<int> moving;
  std::ranges::copy_if(order, std::back_inserter(moving), moves);
  std::ranges::sort(moving, {},
                    [&](int axis) { return std::pair(-std::abs(strides[axis]), axis); });
  auto next = moving.begin();
  for (int& axis : order) {
    if (moves(axis)) axis = *next++;
  }
  return order;
}

View View::Transposed(std::span<const int> perm) const {
  View view{{}, {}, offset};
  for (const int axis : perm) {
    view.shape.push_back(shape[axis]);
    view.strides.push_back(strides[axis]);
  }
  return view;
}

View View::Sliced(int axis, int64_t start, int64_t count, int64_t step) const {
  View view = *this;
  view.shape[axis] = count;
  if (count > 0) view.offset += start * strides[axis];
  if (count > 1) view.strides[axis] *= step;
  return view;
}

View View::Broadcast(const Shape& to) const {
  View view{to, std::vector<int64_t>(to.size()), offset};
  const size_t added = to.size() - shape.size();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == to[added + axis]) view.strides[added + axis] = strides[axis];
  }
  return view;
}

std::optional<View> View::Reshaped(const Shape& to) const {
  if (elements() == 0) return Dense(to);
  View view{to, std::vector<int64_t>(to.size()), offset};
  // From the innermost on, each new axis takes its length from a run of evenly spaced elements.
  int next = rank() - 1;
  int64_t run = 1;
  int64_t stride = 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    for (; run % to[axis] != 0; --next) {
      if (shape[next] == 1) continue;
      if (run == 1) stride = strides[next];
      if (strides[next] != stride * run) return std::nullopt;
      run *= shape[next];
    }
    view.strides[axis] = stride;
    stride *= to[axis];
    run /= to[axis];
  }
  return view;
}

std::vector<int> InverseOf(std::span<const int> perm) {
  std::vector<int> inverse(perm.size());
  for (size_t i = 0; i < perm.size(); ++i) inverse[perm[i]] = static_cast<int>(i);
  return inverse;
}

}  // namespace opserve
