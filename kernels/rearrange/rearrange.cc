#include "kernels/rearrange/rearrange.h"

#include "kernels/rearrange/tile.h"

namespace opserve {

int64_t RearrangementTableBytes(const TensorSpec& y) {
  return 8 * std::min<int64_t>(y.bytes(), 8192);
}

LaunchPlan PlanRearrangement(const Rearrangement& moves, const DeviceTraits& device) {
  int64_t largest = std::max(moves.x_cell, std::ssize(moves.y_cell));
  for (const MovedAxis& axis : moves.axes) largest *= axis.length;
  ProgramBuilder program(
      IsCpu(device) ? "rearrange/rearrange_cpu.cl" : "rearrange/rearrange_gpu.cl", device,
      GroupSize(device, 256), largest);
  program.DefineType("X", BitsType(moves.dtype));
  if (!IsCpu(device)) return RearrangeOnGpu(moves, program);
  return RearrangeOnCpu(moves, program.Define("X86", device.dot_products.x86));
}

}  // namespace opserve
