#include "kernels/ops/resample/resample.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

class ResampleOp : public ModelOp {
 public:
  ResampleOp(const ResampleFilter& filter, int first_axis, std::vector<ResampleAxis> axes,
             uint64_t fill)
      : filter_(filter), first_axis_(first_axis), axes_(std::move(axes)), fill_(fill) {}

  absl::string_view name() const override { return "resample"; }
  std::string Key() const override {
    std::string key = KeyOf(filter_.kind, filter_.mapping, filter_.nearest, filter_.antialias,
                            filter_.exclude_outside, filter_.cubic, first_axis_, fill_);
    for (const ResampleAxis& a : axes_) {
      key += KeyWriter().Add(a.length, a.outputs, a.scale, a.crop_start, a.crop_end).Take();
    }
    return key;
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    TensorSpec y = *operands[0];
    for (size_t i = 0; i < axes_.size(); ++i) y.shape[first_axis_ + i] = axes_[i].outputs;
    RETURN_IF_ERROR(CheckSpec("y", y).status());
    return std::vector{y};
  }

  Work WorkOf(const Invocation& call) const override {
    Work work{.arithmetic = static_cast<double>(call.y().elements())};
    for (const ResampleAxis& axis : axes_) {
      const int64_t taps = TapsOf(filter_, axis);
      work.arithmetic *= static_cast<double>(taps);
      work.table_bytes += axis.outputs * (int64_t{sizeof(ResampleSpan)} + 8 * taps);
    }
    return work;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    const bool nearest = filter_.kind == ResampleFilter::Kind::kNearest;
    const DType type = nearest ? BitsType(x.dtype) : x.dtype;
    RETURN_IF_ERROR(CheckArithmetic(type, device));

    LaunchPlan plan;
    std::vector<BufferRef> buffers{kX, kY};
    const auto add_axis = [&](const ResampleFilter& filter, const ResampleAxis& axis) {
      const auto [spans, weights] = TablesOf(filter, axis);
      buffers.push_back(AddTable(plan, spans));
      buffers.push_back(nearest ? kNoBuffer
                        : type == DType::kF64
                            ? AddTable(plan, weights)
                            : AddTable(plan, std::vector<float>(weights.begin(), weights.end())));
      return ResampleAxisParams{axis.length, DivisorOf(axis.outputs), TapsOf(filter, axis)};
    };
    ResampleParams p{};
    p.height = axes_.size() == 2 ? add_axis(filter_, axes_[0])
                                 : add_axis({.kind = ResampleFilter::Kind::kLinear}, {});
    p.width = add_axis(filter_, axes_.back());
    const int64_t inner = Product(x.shape, first_axis_ + static_cast<int>(axes_.size()), x.rank());
    const int64_t outputs = call.y().elements() * call.jobs;
    p.sweep = SweepOf(outputs / inner, inner, static_cast<double>(p.height.taps * p.width.taps),
                      device, SWEEP_GPU_LANES);
    p.end = x.elements() * call.jobs;
    p.fill = fill_;

    ProgramBuilder program("ops/resample/resample.cl", device, GroupSize(device, 128),
                           std::max(p.end, outputs));
    program.DefineType("X", type);
    plan.launches.push_back(program.Call("resample", buffers, p, ItemsOf(p.sweep)));
    return plan;
  }

 private:
  const ResampleFilter filter_;
  const int first_axis_;
  const std::vector<ResampleAxis> axes_;
  const uint64_t fill_;
};

}  // namespace

OpPtr MakeResample(const ResampleFilter& filter, int first_axis, std::vector<ResampleAxis> axes,
                   uint64_t fill) {
  return std::make_shared<ResampleOp>(filter, first_axis, std::move(axes), fill);
}

}  // namespace opserve
