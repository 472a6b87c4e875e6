#include "kernels/ops/product/overlap.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/product/params.h"

namespace opserve {
namespace {

class OverlapOp : public ModelOp {
 public:
  OverlapOp(std::vector<Sliding> windows, Shape lengths)
      : windows_(std::move(windows)), lengths_(std::move(lengths)) {}

  absl::string_view name() const override { return "overlap_windows"; }

  std::string Key() const override {
    std::vector<int64_t> windows;
    for (const Sliding& w : windows_) {
      windows.insert(windows.end(), {w.taps, w.stride, w.dilation, w.before});
    }
    return KeyOf(windows, lengths_);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    TensorSpec y = *operands[0];
    std::ranges::copy(lengths_, y.shape.begin() + 1);
    for (const Sliding& window : windows_) y.shape.back() /= window.taps;
    return std::vector<TensorSpec>{y};
  }

  // Each element of y looks at every tap.
  Work WorkOf(const Invocation& call) const override {
    const int64_t taps = call.x().shape.back() / call.y().shape.back();
    return {static_cast<double>(call.y().elements()) * static_cast<double>(taps)};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& y = call.y();
    RETURN_IF_ERROR(CheckArithmetic(y.dtype, device));
    OverlapParams p{};
    int64_t largest = call.jobs * std::max(call.x().elements(), y.elements());
    for (size_t axis = 0; axis < PRODUCT_WINDOWS; ++axis) {
      const bool used = axis < windows_.size();
      const Sliding w = used ? windows_.rbegin()[static_cast<int>(axis)] : Sliding{};
      const int64_t length = used ? lengths_.rbegin()[static_cast<int>(axis)] : 1;
      p.axes[axis] = {DivisorOf(length), DivisorOf(w.stride), w.pixels, w.taps, w.dilation,
                      w.before};
      largest = std::max(largest, length + w.before + w.taps * w.dilation + w.stride);
    }
    p.filters = DivisorOf(y.shape.back());
    p.groups = DivisorOf(y.shape[y.rank() - 2]);
    p.images = DivisorOf(y.shape[0]);
    const int64_t unit = IsCpu(device) ? p.groups.value * p.filters.value : 1;
    p.units = call.jobs * y.elements() / unit;
    p.units_per_item = IsCpu(device) ? CeilDiv(8192, unit) : 1;
    p.x_job_stride = JobStride(call, 0);
    p.has_bias = call.operands.size() > 1 && call.operands[1];
    p.bias_job_stride = p.has_bias != 0 ? JobStride(call, 1) : 0;

    ProgramBuilder program("ops/product/overlap.cl", device, GroupSize(device, 256), largest);
    program.DefineType("X", y.dtype);
    LaunchPlan plan;
    plan.launches.push_back(program.Call("overlap_windows",
                                         {kX, p.has_bias != 0 ? InputAt(1) : kNoBuffer, kY}, p,
                                         CeilDiv(p.units, p.units_per_item)));
    return plan;
  }

 private:
  const std::vector<Sliding> windows_;
  const Shape lengths_;
};

}  // namespace

OpPtr MakeOverlapOp(std::vector<Sliding> windows, Shape lengths) {
  return std::make_shared<OverlapOp>(std::move(windows), std::move(lengths));
}

}  // namespace opserve
