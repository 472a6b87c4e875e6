#include "kernels/operators.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/convert/convert.h"
#include "kernels/depthwise/depthwise.h"
#include "kernels/pad/pad.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/reduce/reduce.h"
#include "kernels/reshape/reshape.h"
#include "kernels/resize/resize.h"
#include "kernels/separable/separable.h"
#include "kernels/transpose/transpose.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// A request whose operands are canonical, with one entry for each that the operator has.
struct Checked {
  Operands operands;
  TensorSpec y;
};

absl::StatusOr<Operands> CheckOperands(const Operation& operation, Operands operands) {
  const std::span<const OperandInfo> expected = InfoOf(operation).operands;
  if (operands.size() > expected.size()) {
    return Invalid("it takes at most ", expected.size(), " tensors, not ", operands.size());
  }
  operands.resize(expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!operands[i]) {
      if (expected[i].required) return Invalid(expected[i].name, " is required");
      continue;
    }
    ASSIGN_OR_RETURN(operands[i], CheckSpec(expected[i].name, *operands[i]));
    if (!std::holds_alternative<ConvertOptions>(operation)) {
      RETURN_IF_ERROR(CheckPositiveScales(expected[i].name, operands[i]->quantization));
    }
  }
  return operands;
}

Convolution ConvolutionOf(const Operands& operands) {
  return {*operands[0], *operands[1], operands[2]};
}

absl::StatusOr<Checked> Check(const Operation& operation, const Operands& given) {
  ASSIGN_OR_RETURN(Operands operands, CheckOperands(operation, given));
  const TensorSpec& x = *operands[0];
  const Overloaded output{
      [&](const PadOptions& o) { return PadOutput(x, o); },
      [&](const ConvertOptions& o) { return ConvertOutput(x, o); },
      [&](const ReduceMeanOptions& o) { return ReduceOutput(Reduction::kMean, x, o); },
      [&](const ReduceSumOptions& o) { return ReduceOutput(Reduction::kSum, x, o); },
      [&](const ReduceSumSquareOptions& o) { return ReduceOutput(Reduction::kSumSquare, x, o); },
      [&](const DepthwiseConvOptions& o) -> absl::StatusOr<TensorSpec> {
        ASSIGN_OR_RETURN(Depthwise conv, CheckDepthwise(ConvolutionOf(operands), o));
        return std::move(conv.y);
      },
      [&](const PointwiseConvOptions& o) { return PointwiseOutput(ConvolutionOf(operands), o); },
      [&](const SeparableConvOptions& o) { return SeparableOutput(operands, o); },
      [&](const TransposeOptions& o) { return TransposeOutput(x, o); },
      [&](const ReshapeOptions& o) { return ReshapeOutput(x, o); },
      [&](const ResizeOptions& o) { return ResizeOutput(x, o); },
  };
  ASSIGN_OR_RETURN(TensorSpec y, std::visit(output, operation));
  return Checked{std::move(operands), std::move(y)};
}

absl::StatusOr<LaunchPlan> PlanChecked(const Operation& operation, const Checked& request,
                                       int64_t jobs, const DeviceTraits& device) {
  const Operands& operands = request.operands;
  const TensorSpec& x = *operands[0];
  const TensorSpec& y = request.y;
  if (y.elements() == 0) return LaunchPlan{};
  const Overloaded plan{
      [&](const PadOptions& o) { return PlanPad(x, y, o, jobs, device); },
      [&](const ConvertOptions& o) { return PlanConvert(x, y, o, jobs, device); },
      [&](const ReduceMeanOptions& o) {
        return PlanReduce(Reduction::kMean, x, y, o, jobs, device);
      },
      [&](const ReduceSumOptions& o) { return PlanReduce(Reduction::kSum, x, y, o, jobs, device); },
      [&](const ReduceSumSquareOptions& o) {
        return PlanReduce(Reduction::kSumSquare, x, y, o, jobs, device);
      },
      [&](const DepthwiseConvOptions& o) {
        return PlanDepthwise(ConvolutionOf(operands), o, jobs, device);
      },
      [&](const PointwiseConvOptions& o) {
        return PlanPointwise(ConvolutionOf(operands), y, o, jobs, device);
      },
      [&](const SeparableConvOptions& o) { return PlanSeparable(operands, o, jobs, device); },
      [&](const TransposeOptions& o) { return PlanTranspose(x, o, jobs, device); },
      [&](const ReshapeOptions&) { return LaunchPlan{}; },
      [&](const ResizeOptions& o) { return PlanResize(x, o, jobs, device); },
  };
  return std::visit<absl::StatusOr<LaunchPlan>>(plan, operation);
}

}  // namespace

absl::StatusOr<TensorSpec> OutputOf(const Operation& operation, const Operands& operands) {
  absl::StatusOr<Checked> request = Check(operation, operands);
  if (!request.ok()) return WithContext(InfoOf(operation).name, request.status());
  return std::move(request->y);
}

absl::StatusOr<LaunchPlan> Plan(const Operation& operation, const Operands& operands, int64_t jobs,
                                const DeviceTraits& device) {
  const absl::StatusOr<Checked> request = Check(operation, operands);
  absl::StatusOr<LaunchPlan> plan =
      request.ok() ? PlanChecked(operation, *request, jobs, device) : request.status();
  return plan.ok() ? plan : WithContext(InfoOf(operation).name, plan.status());
}

bool IsView(const Operation& operation) {
  return std::holds_alternative<ReshapeOptions>(operation);
}

double ArithmeticOf(const Operation& operation, const Operands& operands, const TensorSpec& y) {
  // Each pixel of a convolution's output meets each weight once.
  const auto pixels = [&](Layout layout) {
    const int channel_axis = layout == Layout::kNhwc || y.rank() == 2 ? y.rank() - 1 : y.rank() - 3;
    const int64_t count = y.elements() / std::max<int64_t>(y.shape[channel_axis], 1);
    return static_cast<double>(count);
  };
  const auto weights = [&](size_t index) {
    return static_cast<double>(operands[index]->elements());
  };
  const Overloaded products{
      [&](const DepthwiseConvOptions& o) { return pixels(o.layout) * weights(1); },
      [&](const PointwiseConvOptions& o) { return pixels(o.layout) * weights(1); },
      [&](const SeparableConvOptions& o) { return pixels(o.layout) * (weights(1) + weights(3)); },
      [&](const ResizeOptions& o) { return ResizeArithmetic(*operands[0], o); },
      [](const auto&) { return 0.0; },
  };
  return std::max(std::visit(products, operation),
                  static_cast<double>(std::max(operands[0]->elements(), y.elements())));
}

int64_t TableBytesOf(const Operation& operation, const Operands& operands) {
  const auto* const resize = std::get_if<ResizeOptions>(&operation);
  return resize ? ResizeTableBytes(*operands[0], *resize) : 0;
}

}  // namespace opserve
