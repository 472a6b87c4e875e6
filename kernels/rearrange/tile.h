// The shape of a rearrangement's tiles.
#pragma once

#include <functional>
#include <span>

#include "kernels/common/planning.h"
#include "kernels/rearrange/params.h"
#include "kernels/rearrange/rearrange.h"

namespace opserve {

class RearrangedTile {
 public:
  using Axes = std::vector<size_t>;

  // The smallest whose runs have `wanted` elements. With `apart`, no axis lengthens the runs of
  // both x and y, and they may stay shorter. `moves` must outlive it.
  RearrangedTile(const Rearrangement& moves, int64_t wanted, bool apart = false);

  // The largest that `fits`, or else the smallest with runs of `least` elements.
  static RearrangedTile Largest(const Rearrangement& moves, int64_t least, bool apart,
                                const std::function<bool(const RearrangedTile&)>& fits);

  // The axes within a run, and those that count the runs. Innermost first.
  struct Runs {
    Axes within, across;
    int64_t length = 1, count = 1;
  };
  const Runs& x() const { return x_; }
  const Runs& y() const { return y_; }
  int64_t extent(size_t axis) const { return extents_[axis]; }

  // Of each place of the tile on these axes. `strides` has one for every axis.
  std::vector<int64_t> Offsets(const Axes& axes, std::span<const int64_t> strides) const;
  // The same for each element of the first run of y, or kFromFill.
  std::vector<int64_t> Sources(std::span<const int64_t> strides) const;

  std::vector<int64_t> Strides(int64_t MovedAxis::*which) const;

  // All but the words, the pieces and the items.
  RearrangeParams Params() const;

 private:
  void Lengthen(const Axes& order, int64_t length, int64_t wanted);
  Runs RunsOf(const Axes& order, int64_t cell) const;

  const Rearrangement* moves_;
  std::vector<int64_t> extents_;
  Runs x_, y_;
};

LaunchPlan RearrangeOnCpu(const Rearrangement& moves, const ProgramBuilder& program);
LaunchPlan RearrangeOnGpu(const Rearrangement& moves, const ProgramBuilder& program);

}  // namespace opserve
