#include "import/onnx/value.h"

#include <algorithm>
#include <numeric>

#include "import/onnx/refusal.h"
#include "import/onnx/storage.h"

namespace opserve::onnx {
namespace {

Value Viewing(const Value& x, View view) { return {x.dtype, std::move(view), x.storage}; }

int AxisOfRank(int64_t axis, int rank, const Shape& shape) {
  if (axis < -rank || axis >= rank) {
    Refuse("the axis ", axis, " is out of range for ", ToString(shape));
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace

int Value::Axis(int64_t axis) const { return AxisOfRank(axis, rank(), shape()); }

bool Value::constant() const { return storage->constant; }

bool Value::known() const {
  return elements() == 0 || (storage->contents && elements() <= MostKnown(dtype));
}

std::vector<Scalar> Value::Contents() const {
  std::vector<Scalar> contents(elements());
  if (contents.empty()) return contents;
  const Tensor buffer{storage->spec, storage->contents.value_or(Bytes())};
  for (int64_t i = 0; i < std::ssize(contents); ++i) contents[i] = buffer.At(view.PlaceOf(i));
  return contents;
}

Value Transposed(const Value& x, const std::vector<int64_t>& perm) {
  std::vector<int> axes, all(x.rank());
  axes.reserve(perm.size());
  for (const int64_t axis : perm) axes.push_back(x.Axis(axis));
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(axes, all)) {
    Refuse(ToString(perm), " is no permutation of the axes of ", ToString(x.shape()));
  }
  return Viewing(x, x.view.Transposed(axes));
}

Value AxisMoved(const Value& x, int64_t from, int64_t to) {
  std::vector<int> perm(x.rank());
  std::iota(perm.begin(), perm.end(), 0);
  perm.erase(perm.begin() + x.Axis(from));
  perm.insert(perm.begin() + x.Axis(to), x.Axis(from));
  return Viewing(x, x.view.Transposed(perm));
}

Value Sliced(const Value& x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  const int64_t length = x.length(axis);
  const int64_t room = step < 0 ? -start : length - 1 - start;
  if (count < 0 || step == 0 ||
      (count > 0 && (start < 0 || start >= length || room / step < count - 1))) {
    Refuse(count, " elements from ", start, " on do not fit axis ", axis, " of ",
           ToString(x.shape()));
  }
  return Viewing(x, x.view.Sliced(x.Axis(axis), start, count, step));
}

Value Unsqueezed(const Value& x, int64_t axis) {
  if (x.rank() == kMaxRank) Unsupported("a tensor would have more than ", kMaxRank, " axes");
  const int place = AxisOfRank(axis, x.rank() + 1, x.shape());
  View view = x.view;
  view.shape.insert(view.shape.begin() + place, 1);
  view.strides.insert(view.strides.begin() + place, 0);
  return Viewing(x, std::move(view));
}

Value Squeezed(const Value& x, int64_t axis) {
  if (x.length(axis) != 1)
    Refuse("axis ", axis, " of ", ToString(x.shape()), " is not of length 1");
  View view = x.view;
  view.shape.erase(view.shape.begin() + x.Axis(axis));
  view.strides.erase(view.strides.begin() + x.Axis(axis));
  return Viewing(x, std::move(view));
}

Value Broadcast(const Value& x, const Shape& shape) {
  if (BroadcastShape(x.shape(), shape) != shape) {
    Refuse(ToString(x.shape()), " does not broadcast to ", ToString(shape));
  }
  return Viewing(x, x.view.Broadcast(shape));
}

AsStored::AsStored(const Value& x)
    : inverse(InverseOf(x.view.Order())), value(Viewing(x, x.view.Transposed(x.view.Order()))) {}

Value AsStored::Restored(const Value& y) const { return Viewing(y, y.view.Transposed(inverse)); }

std::vector<int64_t> AxesFrom(const Value& x, int first) {
  std::vector<int64_t> axes(std::max(x.rank() - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

std::vector<bool> ListedAxes(const Value& x, const std::vector<int64_t>& axes) {
  std::vector<bool> listed(x.rank());
  for (const int64_t axis : axes) listed[x.Axis(axis)] = true;
  return listed;
}

Value AlongAxis(Value values, const Value& x, int axis) {
  while (values.rank() < x.rank() - axis) values = Unsqueezed(values, -1);
  return values;
}

Shape BroadcastShape(const Shape& a, const Shape& b) {
  Shape shape = a.size() > b.size() ? a : b;
  const Shape& other = a.size() > b.size() ? b : a;
  auto length = shape.end() - std::ssize(other);
  for (const int64_t given : other) {
    if (*length == 1) *length = given;
    if (given != *length++ && given != 1) {
      Refuse(ToString(a), " and ", ToString(b), " do not broadcast together");
    }
  }
  return ValueOrRefuse(CheckSpec("a result", {DType::kF64, std::move(shape)})).shape;
}

void ExpectRank(absl::string_view name, const Value& x, int least, int most) {
  if (x.rank() >= least && x.rank() <= most) return;
  Refuse(name, " is ", ToString(x.shape()), "; it must have ", least,
         least == most ? "" : absl::StrCat(" to ", most), " axes");
}

void ExpectShape(absl::string_view name, const Value& x, const Shape& shape) {
  if (x.shape() != shape)
    Refuse(name, " is ", ToString(x.shape()), "; it must be ", ToString(shape));
}

void ExpectType(absl::string_view name, const Value& x, DType type) {
  if (x.dtype != type) Refuse(name, " is ", Name(x.dtype), "; it must be ", Name(type));
}

void ExpectFloat(absl::string_view name, const Value& x) {
  if (!IsFloat(x.dtype)) Refuse(name, " is ", Name(x.dtype), "; it must have a float type");
}

}  // namespace opserve::onnx
