// gather: picks entries along an axis by their indices.

#include <numeric>

#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/copy/params.h"
#include "kernels/ops/gather/params.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

// The lengths of `x`, with those of `indices` in place of `axis`.
template <class Lengths>
Lengths GatheredLengths(const Lengths& x, const Lengths& indices, int axis) {
  Lengths y = x;
  y.insert(y.erase(y.begin() + axis), indices.begin(), indices.end());
  return y;
}

class GatherOp : public PublicOp<GatherOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    const TensorSpec& x = *operands[0];
    const TensorSpec& indices = *operands[1];
    ASSIGN_OR_RETURN(const int axis, CheckAxisOf("x", x.shape, "axis", options().axis));
    if ((indices.dtype != DType::kS32 && indices.dtype != DType::kS64) || indices.quantized()) {
      return Invalid("indices is ", ToString(indices), "; it must be s32 or s64, with no scale");
    }
    if (x.shape[axis] == 0 && indices.elements() > 0) {
      return Invalid("axis ", axis, " of x ", ToString(x.shape), " is empty, so none of indices ",
                     ToString(indices.shape), " can be in range");
    }
    if (x.quantization.axis == axis) {
      return Invalid("x is quantized along axis ", axis,
                     " (x_axis), so the scales of y would depend on indices; convert x first");
    }
    TensorSpec y{x.dtype, GatheredLengths(x.shape, indices.shape, axis), x.quantization};
    if (x.quantization.axis > axis) *y.quantization.axis += indices.rank() - 1;
    return CheckSpec("y", std::move(y));
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    return GatheredLengths(operands[0], operands[1],
                           AxisFromStart(options().axis, operands[0].size()));
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    const TensorSpec& indices = *call.operands[1];
    const int axis = AxisFromStart(options().axis, x.rank());
    const int64_t row_bytes = Product(x.shape, axis + 1, x.rank()) * SizeOf(x.dtype);
    const int64_t unit = IsCpu(device) ? 1 : std::gcd(row_bytes, WIDEST_UNIT);
    const GatherParams params{.unit = unit,
                              .count = call.y().bytes() / unit * call.jobs,
                              .span = 16 << 10,
                              .row = DivisorOf(row_bytes / unit),
                              .picks = DivisorOf(indices.elements()),
                              .blocks = DivisorOf(Product(x.shape, 0, axis)),
                              .length = x.shape[axis],
                              .x_job_stride = call.per_job[0] ? x.bytes() / unit : 0,
                              .indices_job_stride = call.per_job[1] ? indices.elements() : 0};

    const int64_t largest =
        std::max(x.elements() * (call.per_job[0] ? call.jobs : 1), call.y().elements() * call.jobs);
    ProgramBuilder program("ops/gather/gather.cl", device, GroupSize(device, 256), largest);
    program.DefineType("INDICES", indices.dtype);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("gather", {kX, {BufferRef::Kind::kOperand, 1}, kY, kFaults}, params,
                     CeilDiv(params.count, IsCpu(device) ? params.span : GATHER_MOVES)));
    return plan;
  }

  absl::string_view fault() const override {
    return "indices holds an index that is out of range; an axis of length n takes -n to n - 1";
  }
};

}  // namespace

void AddGatherOps(OpRegistry& registry) { registry.Add<GatherOp>(); }

}  // namespace opserve
