#include "kernels/ops/depthwise/tiling.h"

namespace opserve {

Tiling TileForCpu(const DepthwiseParams& p, Layout layout, const DeviceTraits& device) {
  const int64_t multiplier = p.multiplier.value;
  if (layout == Layout::kNhwc && (multiplier == 1 ? p.channels : multiplier) >= 8) {
    return {.kernel = multiplier == 1 ? "depthwise_pixels" : "depthwise_fanned",
            .rows = 1,
            .columns = 7 * CeilDiv(Tuned(device, "depthwise.run", 4096), p.c.filters),
            .filters = p.c.filters,
            .reads_1hwo = true};
  }
  // The widest and then the tallest tile whose inputs fit the stage.
  const auto span = [](const WindowAxis& axis, int64_t outputs) {
    return static_cast<double>(outputs - 1) * static_cast<double>(axis.stride) +
           static_cast<double>((axis.taps - 1) * axis.dilation + 1);
  };
  const int stage = Tuned(device, "depthwise.stage", STAGE_SIZE);
  for (int64_t widest = 256; widest >= 8; widest /= 2) {
    const int64_t columns =
        RoundUp(CeilDiv(p.columns.y_length, CeilDiv(p.columns.y_length, widest)), 8);
    int64_t rows = 0;
    while (rows < p.rows.y_length && span(p.rows, rows + 4) * span(p.columns, columns) <= stage) {
      rows += 4;
    }
    if (rows >= std::min<int64_t>(p.rows.y_length, widest > 32 ? 8 : 4)) {
      return {"depthwise_planes", rows, columns};
    }
  }
  return {};
}

}  // namespace opserve
