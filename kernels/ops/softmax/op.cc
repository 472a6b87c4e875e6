// softmax: exp(x - max) / sum, along one axis.

#include <bit>

#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/ops/softmax/params.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

// These two choose the order of the sums, from one job's `length` and `inner` alone. They return
// the number of work-items.

int64_t CutSoftmaxForCpu(SoftmaxParams& p) {
  p.along = p.inner.value == 1 && p.length >= SOFTMAX_LANES;
  p.segment = p.along ? (SOFTMAX_VECTORS - 1) * SOFTMAX_LANES : SOFTMAX_VECTORS;
  // Along a row, the last segment must hold a whole vector too.
  p.segments = DivisorOf(CeilDiv(p.length - (p.along ? SOFTMAX_LANES - 1 : 0), p.segment));
  p.pieces = p.lines * p.segments.value;
  p.per_item = RoundUp(CeilDiv(16384, std::min(p.length, p.segment)), p.along ? 1 : SOFTMAX_LANES);
  return CeilDiv(p.pieces, p.per_item);
}

int64_t CutSoftmaxForGpu(SoftmaxParams& p, int group_size) {
  constexpr int64_t kUsualTerms = 16;  // Of one member.
  constexpr int64_t kMostTerms = 64;   // That bounds the rounding error.
  const auto log2 = [](int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); };
  // Neighbouring members take neighbouring columns, up to a warp of them.
  p.across_log2 = log2(std::min<int64_t>(p.inner.value, 32));
  const int64_t largest_team = SOFTMAX_MEMBERS >> p.across_log2;
  p.team_log2 = log2(std::min(CeilDiv(p.length, kUsualTerms), largest_team));
  p.segment = largest_team * kMostTerms;
  p.segments = DivisorOf(CeilDiv(p.length, p.segment));
  p.pieces = p.lines * p.segments.value;
  return CeilDiv(p.pieces, SOFTMAX_MEMBERS >> p.team_log2) * group_size;
}

class SoftmaxOp : public PublicOp<SoftmaxOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    const TensorSpec& x = *operands[0];
    if (!IsFloat(x.dtype)) {
      return Invalid("x is ", Name(x.dtype), "; convert it to a float type first");
    }
    if (x.rank() == 0) return Invalid("x has rank 0; it must have at least one axis");
    if (options().axis < -x.rank() || options().axis >= x.rank()) {
      return Invalid("axis is ", options().axis, "; for x ", ToString(x.shape), " it must be from ",
                     -x.rank(), " to ", x.rank() - 1);
    }
    return x;
  }

  Dims OutputLengths(std::span<const Dims> operands) const override { return operands[0]; }

  // Each element takes up to two exponentials.
  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = 16 * static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    RETURN_IF_ERROR(CheckGroupLimit(device));
    const bool cpu = IsCpu(device);
    ProgramBuilder program(cpu ? "ops/softmax/softmax_cpu.cl" : "ops/softmax/softmax_gpu.cl",
                           device, GroupSize(device, SOFTMAX_MEMBERS), x.elements() * call.jobs);
    program.DefineType("X", x.dtype);

    const int axis = static_cast<int>(options().axis + x.rank()) % x.rank();
    SoftmaxParams params{};
    params.length = x.shape[axis];
    params.lines = x.elements() / params.length * call.jobs;
    params.inner = DivisorOf(Product(x.shape, axis + 1, x.rank()));
    const int64_t items =
        cpu ? CutSoftmaxForCpu(params) : CutSoftmaxForGpu(params, program.group_size());

    LaunchPlan plan;
    BufferRef measures = kNoBuffer;
    if (params.segments.value > 1) {
      measures = AddScratch(plan, params.pieces * 2 * std::max(SizeOf(x.dtype), 4));
      params.stage = SOFTMAX_MEASURE;
      plan.launches.push_back(program.Call("softmax", {kX, kNoBuffer, measures}, params, items));
      plan.launches.push_back(
          program.Call("softmax_merge", {measures}, params,
                       cpu ? CeilDiv(params.lines, params.per_item) : params.lines));
      params.stage = SOFTMAX_FINISH;
    }
    plan.launches.push_back(program.Call("softmax", {kX, kY, measures}, params, items));
    return plan;
  }
};

}  // namespace

void AddSoftmaxOps(OpRegistry& registry) { registry.Add<SoftmaxOp>(); }

}  // namespace opserve
