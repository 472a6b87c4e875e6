// Pictures whose lengths need not be known, and transposes between the two layouts.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "kernels/dim.h"
#include "opserve/enums.h"

namespace opserve {

// Of pictures of rank 3 or 4. The width follows the height.
inline size_t HeightAxis(size_t rank, Layout layout) {
  return rank - (layout == Layout::kNchw ? 2 : 3);
}

// Also of a matrix [N, C].
inline size_t ChannelAxis(size_t rank, Layout layout) {
  return layout == Layout::kNhwc || rank == 2 ? rank - 1 : rank - 3;
}

// The layout that a transpose by `perm` turns into `layout`, if it is the other one.
inline std::optional<Layout> LayoutBefore(std::span<const int> perm, Layout layout) {
  const bool nchw = layout == Layout::kNchw;
  if (!std::ranges::equal(perm, nchw ? std::array{0, 3, 1, 2} : std::array{0, 2, 3, 1})) {
    return std::nullopt;
  }
  return nchw ? Layout::kNhwc : Layout::kNchw;
}

}  // namespace opserve
