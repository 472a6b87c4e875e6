// Indexing of picture tensors in either layout, with or without a batch axis.
#pragma once

#include <cstdint>

#include "opserve/enums.h"
#include "opserve/tensor_spec.h"

namespace opserve::reference {

// Lengths of a tensor, or a position in it.
struct Nchw {
  int64_t n = 1;
  int64_t c = 1;
  int64_t h = 1;
  int64_t w = 1;
};

struct Pictures {
  Nchw size;
  Layout layout;
  size_t rank;

  // Rank 2 is [N, C], and rank 3 has no batch axis.
  static Pictures Of(Shape shape, Layout layout) {
    const size_t rank = shape.size();
    if (rank == 2) return {{shape[0], shape[1], 1, 1}, layout, rank};
    if (rank == 3) shape.insert(shape.begin(), 1);
    if (layout == Layout::kNchw) return {{shape[0], shape[1], shape[2], shape[3]}, layout, rank};
    return {{shape[0], shape[3], shape[1], shape[2]}, layout, rank};
  }

  Shape shape() const {
    const auto [n, c, h, w] = size;
    if (rank == 2) return {n, c};
    Shape shape = layout == Layout::kNchw ? Shape{n, c, h, w} : Shape{n, h, w, c};
    if (rank == 3) shape.erase(shape.begin());
    return shape;
  }

  int64_t IndexOf(const Nchw& at) const {
    if (layout == Layout::kNchw) return ((at.n * size.c + at.c) * size.h + at.h) * size.w + at.w;
    return ((at.n * size.h + at.h) * size.w + at.w) * size.c + at.c;
  }

  Nchw PositionOf(int64_t i) const {
    const int64_t n = i / (size.c * size.h * size.w);
    if (layout == Layout::kNchw) {
      return {n, i / (size.h * size.w) % size.c, i / size.w % size.h, i % size.w};
    }
    return {n, i % size.c, i / (size.c * size.w) % size.h, i / size.c % size.w};
  }
};

}  // namespace opserve::reference
