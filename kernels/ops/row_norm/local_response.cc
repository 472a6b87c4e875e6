#include "kernels/ops/row_norm/local_response.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/ops/row_norm/params.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

class LocalResponseOp : public ModelOp {
 public:
  LocalResponseOp(int axis, int64_t size, float bias, float alpha, float beta)
      : axis_(axis), size_(size), bias_(bias), alpha_(alpha), beta_(beta) {}

  absl::string_view name() const override { return "local_response"; }
  std::string Key() const override { return KeyOf(axis_, size_, bias_, alpha_, beta_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{*operands[0]};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = Steps(call.x()) * static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    const int64_t end = x.elements() * call.jobs;
    const int64_t slab = Product(x.shape, axis_, x.rank());
    const int64_t farthest = x.shape[axis_] - 1;
    const LocalResponseParams params{.sweep = SweepOf(end / slab, slab, Steps(x), device),
                                     .end = end,
                                     .inner = slab / x.shape[axis_],
                                     .before = std::min((size_ - 1) / 2, farthest),
                                     .after = std::min(size_ / 2, farthest),
                                     .bias = bias_,
                                     .alpha = alpha_,
                                     .beta = beta_,
                                     .size = static_cast<float>(size_)};
    ProgramBuilder program("ops/row_norm/local_response.cl", device, GroupSize(device, 128), end);
    program.DefineType("X", x.dtype);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("local_response", {kX, kY}, params, ItemsOf(params.sweep)));
    return plan;
  }

 private:
  // The window and the power.
  double Steps(const TensorSpec& x) const {
    return static_cast<double>(std::min(size_, 2 * x.shape[axis_])) + 32;
  }

  const int axis_;
  const int64_t size_;
  const float bias_, alpha_, beta_;
};

}  // namespace

OpPtr MakeLocalResponse(int axis, int64_t size, float bias, float alpha, float beta) {
  return std::make_shared<LocalResponseOp>(axis, size, bias, alpha, beta);
}

}  // namespace opserve
