#include "kernels/ops/pool/pool.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/ops/pool/params.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

class PoolOp : public ModelOp {
 public:
  PoolOp(PoolKind kind, std::vector<PoolAxis> axes, int64_t power)
      : kind_(kind), axes_(std::move(axes)), power_(power) {}

  absl::string_view name() const override { return "pool"; }
  std::string Key() const override {
    std::vector<Shape> axes;
    for (const PoolAxis& a : axes_) {
      axes.push_back({a.outputs, a.taps, a.stride, a.dilation, a.before, a.after});
    }
    return KeyOf(kind_, axes, power_);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    TensorSpec y = *operands[0];
    for (size_t i = 0; i < axes_.size(); ++i) y.shape[i + 1] = axes_[i].outputs;
    if (Method() == POOL_MEAN && !IsFloat(y.dtype)) y.dtype = DType::kF32;
    RETURN_IF_ERROR(CheckSpec("y", y).status());
    if (Method() != POOL_MAX_AND_INDEX) return std::vector{y};
    return std::vector{y, TensorSpec{DType::kS64, y.shape}};
  }

  Work WorkOf(const Invocation& call) const override {
    const double each = power_ > 2 ? 32 : 1;
    return {.arithmetic = each * Taps(call.x()) * static_cast<double>(call.y().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    const int64_t channels = x.shape.back();
    const int64_t outputs = call.y().elements() * call.jobs;
    PoolParams p{};
    p.sweep = SweepOf(outputs / channels, channels, Taps(x), device, SWEEP_GPU_LANES);
    p.end = x.elements() * call.jobs;
    p.job_pictures = DivisorOf(x.shape[0]);
    p.power = power_;
    int64_t largest = std::max(p.end, outputs);
    const int count = static_cast<int>(axes_.size());
    for (int i = count - 3; i < count; ++i) {
      const PoolAxis a = i < 0 ? PoolAxis{} : axes_[i];
      const int64_t length = i < 0 ? 1 : x.shape[i + 1];
      const bool border = kind_ == PoolKind::kMeanWithBorder;
      p.axes[i + 3 - count] = {.length = length,
                               .outputs = DivisorOf(a.outputs),
                               .taps = a.taps,
                               .stride = a.stride,
                               .dilation = DivisorOf(a.dilation),
                               .before = a.before,
                               .counted_from = border ? -a.before : 0,
                               .counted_to = length + (border ? a.after : 0),
                               .index_step = i < 0 ? 0
                                             : kind_ == PoolKind::kMaxAndColumnMajorIndex
                                                 ? Product(x.shape, 1, i + 1)
                                                 : Product(x.shape, i + 2, count + 1)};
      largest = std::max(largest, a.before + length + a.after + a.stride + 3 * a.dilation);
    }
    ProgramBuilder program("ops/pool/pool.cl", device, GroupSize(device, 128), largest);
    program.DefineType("X", x.dtype).Define("METHOD", Method());
    const BufferRef indices = call.outputs.size() > 1 ? OutputAt(1) : kNoBuffer;
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("pool", {p.end > 0 ? kX : kNoBuffer, kY, indices}, p, ItemsOf(p.sweep)));
    return plan;
  }

 private:
  int Method() const {
    if (kind_ == PoolKind::kMax) return POOL_MAX;
    if (kind_ == PoolKind::kNorm) return POOL_NORM;
    return kind_ < PoolKind::kMean ? POOL_MAX_AND_INDEX : POOL_MEAN;
  }

  // The most that one window reads.
  double Taps(const TensorSpec& x) const {
    double taps = 1;
    for (size_t i = 0; i < axes_.size(); ++i) {
      taps *= static_cast<double>(std::min(axes_[i].taps, x.shape[i + 1]));
    }
    return taps;
  }

  const PoolKind kind_;
  const std::vector<PoolAxis> axes_;
  const int64_t power_;
};

}  // namespace

OpPtr MakePool(PoolKind kind, std::vector<PoolAxis> axes, int64_t power) {
  return std::make_shared<PoolOp>(kind, std::move(axes), power);
}

}  // namespace opserve
