// The launches of a dense convolution.

#include "core/status_macros.h"
#include "kernels/convolution/tiled_product.h"
#include "kernels/ops/conv/conv.h"
#include "kernels/ops/conv/params.h"

namespace opserve {
namespace {

ConvAxis ConvAxisOf(const DenseConv& conv, const ConvOptions& options, size_t side, bool empty) {
  const int64_t x_length = empty ? 0 : side == 0 ? conv.input.height : conv.input.width;
  const int64_t taps = side == 0 ? conv.filters.height : conv.filters.width;
  const WindowPlacement& window = conv.window[side];
  // A stride or a dilation that is never used is free to be huge.
  return {.x_length = x_length,
          .y_length = DivisorOf(window.y_length),
          .taps = DivisorOf(taps),
          .stride = window.y_length == 1 ? 1 : options.stride[side],
          .dilation = taps == 1 ? 1 : options.dilation[side],
          .before = window.before,
          .period = DivisorOf(std::max<int64_t>(2 * (x_length - 1), 1))};
}

// No tap is farther than this from the start of the picture, or of its border.
int64_t ConvReach(const ConvAxis& axis) {
  return (axis.y_length.value - 1) * axis.stride + (axis.taps.value - 1) * axis.dilation +
         axis.before;
}

}  // namespace

absl::StatusOr<LaunchPlan> PlanConv(const Invocation& call, const ConvOptions& options,
                                    const DeviceTraits& device) {
  const Convolution tensors = ConvolutionOf(call.operands);
  ASSIGN_OR_RETURN(const DenseConv conv, CheckConv(tensors, options));
  // An empty x may have axes of any length. To the kernels it is all border.
  const bool empty = tensors.x.elements() == 0;
  ConvParams params{};
  params.rows = ConvAxisOf(conv, options, 0, empty);
  params.columns = ConvAxisOf(conv, options, 1, empty);
  params.x_channels = conv.input.channels;
  params.groups = DivisorOf(options.groups);
  params.group_channels = DivisorOf(conv.filters.channels);
  params.group_filters = conv.filters.batch / options.groups;
  params.pad_mode = static_cast<int64_t>(empty ? PadMode::kConstant : options.pad_mode);

  const TiledProduct product{.name = "conv",
                             .tensors = tensors,
                             .y = conv.y,
                             .layout = options.layout,
                             .activation = options.activation,
                             .jobs = call.jobs,
                             .epilogue = {call.epilogue, call.epilogue_operand()},
                             .filter_groups = options.groups,
                             .reach = std::max(ConvReach(params.rows), ConvReach(params.columns))};
  LaunchPlan plan;
  ASSIGN_OR_RETURN(ProductLaunch launch, PlanProduct(product, device, plan));
  params.product = launch.params;

  // With one channel or one tap, oihw weights already lie as ohwi.
  const int64_t channels = conv.filters.channels;
  if (ConvWeightsLayout(options) == WeightsLayout::kOihw && channels > 1 &&
      params.product.channels > channels) {
    BufferRef& weights = launch.buffers[1];
    const BufferRef reordered = AddScratch(plan, tensors.weights.bytes());
    plan.launches.push_back(
        launch.program.Call("conv_reorder", {weights, reordered}, params,
                            IsCpu(device) ? conv.filters.batch : tensors.weights.elements()));
    weights = reordered;
  }
  plan.launches.push_back(launch.program.Call(launch.kernel, launch.buffers, params, launch.items));
  return plan;
}

}  // namespace opserve
