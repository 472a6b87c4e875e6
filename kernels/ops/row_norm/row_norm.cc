#include "kernels/ops/row_norm/row_norm.h"

#include <bit>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/ops/row_norm/params.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

struct RowNormOptions {
  int method;
  int axis;
  bool centered = true;
  float epsilon = 0;
  uint32_t power = 2;
};

class RowNormOp : public ModelOp {
 public:
  explicit RowNormOp(const RowNormOptions& options) : o_(options) {}

  absl::string_view name() const override { return "row_norm"; }
  std::string Key() const override {
    return KeyOf(o_.method, o_.axis, o_.centered, o_.epsilon, o_.power);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    const TensorSpec& x = *operands[0];
    if (o_.method != ROW_NORM_STANDARD) return std::vector{x};
    TensorSpec measure{RealTypeOf(x.dtype), x.shape};
    std::fill(measure.shape.begin() + o_.axis, measure.shape.end(), 1);
    return std::vector{x, measure, measure};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = 16 * static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    RETURN_IF_ERROR(CheckGroupLimit(device));
    ProgramBuilder program(IsCpu(device) ? "ops/row_norm/rows_cpu.cl" : "ops/row_norm/rows_gpu.cl",
                           device, GroupSize(device, ROW_NORM_MEMBERS), x.elements() * call.jobs);
    program.DefineType("X", x.dtype).Define("METHOD", o_.method);
    const bool can_hold = o_.method == ROW_NORM_STANDARD && x.dtype != DType::kF64 &&
                          program.group_size() == ROW_NORM_MEMBERS;
    program.Define("HOLDS_ROWS", can_hold);

    RowNormParams p{};
    p.length = Product(x.shape, o_.axis, x.rank());
    p.job_rows = DivisorOf(x.elements() / p.length);
    p.rows = p.job_rows.value * call.jobs;
    p.x_stride = JobStride(call, 0);
    p.x_end = BufferElements(call, 0);
    p.per_item = CeilDiv(16384, std::max<int64_t>(p.length, 64));
    // A member adds up its own terms and then the team's sums, so there are about as many of each.
    p.team_log2 = std::bit_width(static_cast<uint64_t>(std::min<int64_t>(p.length, 1 << 15))) / 2;
    p.centered = o_.centered;
    p.power = o_.power;
    p.epsilon = o_.epsilon;
    std::vector<BufferRef> buffers{kX, kNoBuffer, kNoBuffer, kY, kNoBuffer, kNoBuffer};
    if (o_.method == ROW_NORM_STANDARD) {
      p.scale_stride = JobStride(call, 1);
      p.scale_end = BufferElements(call, 1);
      p.bias_stride = JobStride(call, 2);
      p.bias_end = BufferElements(call, 2);
      for (const int i : {1, 2}) {
        if (call.operands[i]) buffers[i] = InputAt(i);
        buffers[3 + i] = OutputAt(i);
      }
    }
    const int64_t groups =
        CeilDiv(p.rows, IsCpu(device) ? p.per_item : ROW_NORM_MEMBERS >> p.team_log2);
    LaunchPlan plan;
    const bool held = can_hold && p.team_log2 >= 2 && p.length % SWEEP_GPU_LANES == 0 &&
                      p.length <= SWEEP_GPU_LANES * ROW_NORM_HELD << p.team_log2;
    plan.launches.push_back(
        program.Call(held ? "held_rows" : "row_norm", buffers, p, groups * program.group_size()));
    return plan;
  }

 private:
  const RowNormOptions o_;
};

}  // namespace

OpPtr MakeStandardizeRows(int axis, bool centered, float epsilon) {
  return std::make_shared<RowNormOp>(RowNormOptions{ROW_NORM_STANDARD, axis, centered, epsilon});
}

OpPtr MakeLpNormalizeRows(int axis, int power) {
  return std::make_shared<RowNormOp>(
      RowNormOptions{.method = ROW_NORM_LP, .axis = axis, .power = static_cast<uint32_t>(power)});
}

OpPtr MakeLogSoftmaxRows(int axis) {
  return std::make_shared<RowNormOp>(RowNormOptions{ROW_NORM_LOG_SOFTMAX, axis});
}

}  // namespace opserve
