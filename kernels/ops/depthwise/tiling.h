// Which depthwise kernel takes a shape, and in which tiles. On one device, all give the same bytes.
#pragma once

#include <string>

#include "kernels/common/planning.h"
#include "kernels/ops/depthwise/params.h"
#include "opserve/options.h"

namespace opserve {

// A square window that has a program of its own. All others share one, so callers cannot force
// endless builds.
struct FixedWindow {
  int taps = 0;  // 0 for the others.
  int stride = 0;
  int dilation = 0;
  bool partial = false;  // The real window fills only a part of it.
};

// A kernel, and the outputs of each of its items.
struct Tiling {
  std::string kernel = "depthwise_looped";
  int64_t rows = LOOPED_ROWS;
  int64_t columns = 1;
  int64_t filters = 1;
  bool reads_1hwo = false;  // The kernel takes its weights in only one layout.
  bool reads_oihw = false;
  bool looks_ahead = false;
};

// Also lays out the stage in `p`.
Tiling TileForCpu(DepthwiseParams& p, Layout layout, FixedWindow window, int lanes,
                  const DeviceTraits& device);

// For depthwise_runs: turns the items of `p`, one for each tile, into fewer that take several.
void ShareOutRuns(int element_size, const DeviceTraits& device, DepthwiseParams& p);

// Also defines in `program` the tiles of all its kernels, which no shape changes.
// For depthwise_flat, lays out the stage in `p`.
Tiling TileForGpu(DepthwiseParams& p, Layout layout, const TensorSpec& weights, FixedWindow window,
                  const DeviceTraits& device, ProgramBuilder& program);

// For depthwise_byte_rows: the same, where some items of each group are left idle.
void ShareOutByteRows(int group_size, DepthwiseParams& p);

// Lays out in `p` the stage of depthwise_flat, for the tiles of `flat`. False if too few of them
// fit to keep a group busy.
bool StageFlat(const Tiling& flat, FixedWindow window, Layout layout, int element_size,
               int group_size, DepthwiseParams& p);

// For depthwise_flat: turns the items of `p` into whole groups.
void ShareOutFlat(Layout layout, int group_size, DepthwiseParams& p);

}  // namespace opserve
