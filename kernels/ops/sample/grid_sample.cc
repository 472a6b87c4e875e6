#include "kernels/ops/sample/grid_sample.h"

#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/ops/sample/params.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

static_assert(static_cast<int>(GridSampling::Outside::kBorder) == GRID_BORDER &&
              static_cast<int>(GridSampling::Outside::kReflection) == GRID_REFLECTION);

class GridSampleOp : public ModelOp {
 public:
  explicit GridSampleOp(const GridSampling& sampling) : o_(sampling) {}

  absl::string_view name() const override { return "grid_sample"; }
  std::string Key() const override { return KeyOf(o_.taps, o_.outside, o_.align_corners); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    TensorSpec y{operands[0]->dtype, operands[1]->shape};
    y.shape.back() = operands[0]->shape.back();
    RETURN_IF_ERROR(CheckSpec("y", y).status());
    return std::vector{y};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = Loads(call.x()) * static_cast<double>(call.y().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    const int axes = x.rank() - 2;
    const int64_t channels = x.shape.back();
    const int64_t pixels = call.y().elements() / channels;
    GridSampleParams p{};
    p.sweep = SweepOf(pixels * call.jobs, channels, Loads(x), device);
    p.end = BufferElements(call, 0);
    p.x_stride = JobStride(call, 0);
    p.grid_stride = JobStride(call, 1);
    p.job_pixels = DivisorOf(pixels);
    p.picture_pixels = DivisorOf(pixels / x.shape[0]);
    for (int i = 0; i < axes; ++i) p.lengths[i] = x.shape[axes - i];
    p.outside = static_cast<int>(o_.outside);
    p.align_corners = o_.align_corners;

    ProgramBuilder program("ops/sample/grid_sample.cl", device, GroupSize(device, 128),
                           std::max(p.end, pixels * call.jobs * std::max<int64_t>(channels, axes)));
    program.DefineType("X", x.dtype).Define("AXES", axes).Define("TAPS", o_.taps);
    LaunchPlan plan;
    plan.launches.push_back(program.Call("grid_sample", {kX, InputAt(1), kY}, p, ItemsOf(p.sweep)));
    return plan;
  }

 private:
  double Loads(const TensorSpec& x) const { return std::pow(o_.taps, x.rank() - 2); }

  const GridSampling o_;
};

}  // namespace

OpPtr MakeGridSample(const GridSampling& sampling) {
  return std::make_shared<GridSampleOp>(sampling);
}

}  // namespace opserve
