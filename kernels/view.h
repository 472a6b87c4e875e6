// Where the elements of a tensor lie in a buffer. Transposing, slicing and broadcasting only change
// a view, so a kernel that reads through one needs no copy before it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "opserve/tensor_spec.h"

namespace opserve {

// The element at index i is number offset + Σ i × stride of one job's part of the buffer.
struct View {
  Shape shape;
  std::vector<int64_t> strides;  // May be negative, or 0 to repeat.
  int64_t offset = 0;

  // Row-major, with no gaps.
  static View Dense(Shape shape);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t elements() const;
  // Whether its elements are the buffer's first ones, in order.
  bool dense() const;
  // The place of the element with this row-major index.
  int64_t PlaceOf(int64_t index) const;
  // Its axes, from the longest stride to the shortest. Those that do not move keep their places.
  std::vector<int> Order() const;

  // The arguments of these must be valid.
  View Transposed(std::span<const int> perm) const;
  View Sliced(int axis, int64_t start, int64_t count, int64_t step) const;
  View Broadcast(const Shape& to) const;
  // Nothing if no strides can give that shape.
  std::optional<View> Reshaped(const Shape& to) const;

  bool operator==(const View&) const = default;
};

// The permutation that undoes `perm`.
std::vector<int> InverseOf(std::span<const int> perm);

}  // namespace opserve
