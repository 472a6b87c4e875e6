// The program and the launches of a depthwise convolution.

#include "core/status_macros.h"
#include "kernels/ops/depthwise/depthwise.h"
#include "kernels/ops/depthwise/tiling.h"

namespace opserve {
namespace {

FixedWindow FixedWindowOf(const WindowAxis& rows, const WindowAxis& columns,
                          const DeviceTraits& device) {
  constexpr std::array<FixedWindow, 10> kWindows{{{1, 1, 1},
                                                  {3, 1, 1},
                                                  {3, 2, 1},
                                                  {3, 3, 1},
                                                  {3, 1, 2},
                                                  {4, 1, 1},
                                                  {5, 1, 1},
                                                  {5, 2, 1},
                                                  {7, 1, 1},
                                                  {7, 2, 1}}};
  for (FixedWindow window : kWindows) {
    const auto fits = [&](const WindowAxis& axis) {
      return axis.taps <= window.taps && axis.stride == window.stride &&
             axis.dilation == window.dilation;
    };
    if (!fits(rows) || !fits(columns)) continue;
    // On a GPU, a third of a fixed window is still faster than a loop.
    const int64_t room = int64_t{window.taps} * window.taps;
    window.partial = rows.taps * columns.taps < room;
    if (!window.partial || (!IsCpu(device) && 3 * rows.taps * columns.taps >= room)) return window;
  }
  return {};
}

DepthwiseParams ParamsOf(const Convolution& tensors, const Depthwise& conv,
                         const DepthwiseConvOptions& options, int64_t jobs) {
  const bool oihw = conv.weights_layout == WeightsLayout::kOihw;
  DepthwiseParams params{};
  params.c = ConvolutionParamsOf(tensors, conv.y, conv.filters, options.activation);
  params.rows = conv.rows;
  params.columns = conv.columns;
  for (WindowAxis* axis : {&params.rows, &params.columns}) {  // Unused, and so free to be huge.
    if (axis->y_length == 1) axis->stride = 1;
    if (axis->taps == 1) axis->dilation = 1;
  }
  params.x_count = conv.input.elements() * jobs;
  params.channels = conv.input.channels;
  params.multiplier = DivisorOf(conv.filters / conv.input.channels);
  params.filter_stride = oihw ? conv.rows.taps * conv.columns.taps : 1;
  params.tap_stride = oihw ? 1 : conv.filters;
  params.pad_mode = static_cast<int64_t>(options.pad_mode);
  return params;
}

// ADVANCE counts the pixels of up to 16 rows in bytes.
constexpr int64_t kReachFactor = 16 * sizeof(double);

// The farthest that a window gets from the start of the picture, or of its border.
int64_t Reach(const WindowAxis& axis) {
  return (axis.y_length - 1) * axis.stride + (axis.taps - 1) * axis.dilation + axis.before;
}

}  // namespace

absl::StatusOr<LaunchPlan> PlanDepthwise(const Convolution& tensors,
                                         const DepthwiseConvOptions& options, int64_t jobs,
                                         const DeviceTraits& device) {
  RETURN_IF_ERROR(CheckArithmetic(tensors.x.dtype, device));
  ASSIGN_OR_RETURN(const Depthwise conv, CheckDepthwise(tensors, options));
  DepthwiseParams params = ParamsOf(tensors, conv, options, jobs);
  const FixedWindow window = FixedWindowOf(conv.rows, conv.columns, device);
  const bool fixed = window.taps > 0;
  if (fixed) params.rows.stride = params.columns.stride = window.stride;
  // With one filter the layouts are alike, and this one has the faster kernels.
  const Layout layout = conv.filters == 1 ? Layout::kNchw : options.layout;
  const bool nhwc = layout == Layout::kNhwc;

  ProgramBuilder program(
      "ops/depthwise/depthwise.cl", device,
      GroupSize(device, Tuned(device, "depthwise.group", 128)),
      std::max({params.x_count, conv.y.elements() * jobs, tensors.weights.elements(),
                kReachFactor *
                    std::min(std::max(Reach(conv.rows), Reach(conv.columns)), int64_t{1} << 40)}));
  program.DefineType("X", tensors.x.dtype).DefineType("W", tensors.weights.dtype);
  program.Define("NHWC", nhwc).Define("ZERO_BORDER", options.pad_mode == PadMode::kConstant);
  program.Define("FIXED", fixed).Define("TAPS", window.taps);
  program.Define("STRIDE", window.stride).Define("DILATION", window.dilation);
  program.Define("PARTIAL", window.partial);
  program.Define("INTEGER_SUMS", tensors.x.quantized() && !fixed);

  if (IsCpu(device)) program.DefineLanes(device, tensors.x.dtype);

  const Tiling tiling =
      IsCpu(device) ? TileForCpu(params, layout, window, CpuLanes(device, tensors.x.dtype), device)
                    : TileForGpu(params, layout, tensors.weights, window, device, program);
  params.rows.tile = tiling.rows;
  params.columns.tile = tiling.columns;
  params.rows.tiles = DivisorOf(CeilDiv(conv.rows.y_length, tiling.rows));
  params.columns.tiles = DivisorOf(CeilDiv(conv.columns.y_length, tiling.columns));
  params.blocks = DivisorOf(conv.filters / tiling.filters);
  params.items = jobs * conv.input.batch * params.blocks.value * params.rows.tiles.value *
                 params.columns.tiles.value;
  if (tiling.kernel == "depthwise_runs") ShareOutRuns(SizeOf(tensors.x.dtype), device, params);
  if (tiling.kernel == "depthwise_byte_rows") ShareOutByteRows(program.group_size(), params);
  if (tiling.kernel == "depthwise_flat") ShareOutFlat(layout, program.group_size(), params);
  if (tiling.looks_ahead) {
    params.ahead =
        LookaheadOf(device, tensors.x.bytes() * jobs, CeilDiv(params.items, program.group_size()));
  }

  LaunchPlan plan;
  std::vector<BufferRef> buffers = ConvolutionBuffers(tensors, conv.y, conv.filters, plan);
  const int64_t taps = conv.rows.taps * conv.columns.taps;
  if (taps > 1 &&
      (tiling.reads_1hwo ? params.filter_stride > 1 : tiling.reads_oihw && params.tap_stride > 1)) {
    const BufferRef reordered = AddScratch(plan, tensors.weights.bytes());
    plan.launches.push_back(
        program.Call("reorder_weights", {buffers[1], reordered}, params, conv.filters));
    buffers[1] = reordered;
    params.filter_stride = nhwc ? 1 : taps;
    params.tap_stride = nhwc ? conv.filters : 1;
  }
  plan.launches.push_back(program.Call(tiling.kernel, buffers, params, params.items));
  return plan;
}

}  // namespace opserve
