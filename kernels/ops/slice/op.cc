// slice: a range of each axis, as one strided copy.

#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/operators.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

// The indices that a slice takes from one axis.
struct SliceRange {
  int64_t first = 0;
  int64_t step = 1;
  int64_t count = 0;
};

// What the attributes ask of one axis. By default, all of it.
struct SliceBounds {
  int64_t start = 0;
  int64_t end = INT64_MAX;
  int64_t step = 1;

  SliceRange RangeIn(int64_t length) const {
    if (length == 0) return {};
    const int64_t back = step < 0 ? 1 : 0;
    const int64_t first = std::clamp<int64_t>(start < 0 ? start + length : start, 0, length - back);
    const int64_t stop = std::clamp(end < 0 ? end + length : end, -back, length - back);
    if (step < 0 ? stop >= first : stop <= first) return {};
    const int64_t count = (stop - first + (step < 0 ? 1 : -1)) / step + 1;
    // A step that is never taken can be large enough to overflow a stride.
    return {first, count == 1 ? 1 : step, count};
  }

  // Clamping makes the count depend on an unknown length in no linear way, unless the range runs
  // from end to end of any axis.
  Dim CountIn(const Dim& length) const {
    if (length.known()) return RangeIn(length.length()).count;
    constexpr int64_t kFar = int64_t{1} << 57;  // CheckSpec allows no axis as long.
    const bool whole = step > 0 ? (start == 0 || start <= -kFar) && end >= kFar
                                : (start == -1 || start >= kFar) && end <= -kFar;
    if (!whole) return Dim::Symbol("slice", {length, start, end, step});
    const int64_t stride = std::abs(std::clamp(step, -kFar, kFar));
    return (length + (stride - 1)) / stride;
  }
};

absl::Status CheckSlice(const Shape& x, const SliceOptions& options) {
  if (options.starts.empty()) return Invalid("starts is required");
  if (options.ends.empty()) return Invalid("ends is required");
  const size_t count = options.starts.size();
  for (const auto& [name, list] :
       {std::pair("ends", &options.ends), std::pair("axes", &options.axes),
        std::pair("steps", &options.steps)}) {
    if (list->empty() || list->size() == count) continue;
    return Invalid(name, " ", ToString(*list), " must have as many values as starts ",
                   ToString(options.starts));
  }
  if (count > x.size()) {
    return Invalid("starts ", ToString(options.starts), " has more values than x ", ToString(x),
                   " has axes");
  }
  if (std::ranges::count(options.steps, 0) > 0)
    return Invalid("steps ", ToString(options.steps), " must not hold 0");
  std::vector<bool> named(x.size());
  for (const int64_t given : options.axes) {
    ASSIGN_OR_RETURN(const int axis, CheckAxisOf("x", x, "axes", given));
    if (named[axis])
      return Invalid("axes ", ToString(options.axes), " names axis ", axis, " twice");
    named[axis] = true;
  }
  return absl::OkStatus();
}

// The scales and zero points of the indices in `range`. An empty axis stays quantized, by the
// first.
Quantization SliceQuantization(const Quantization& x, const SliceRange& range) {
  Quantization y{.axis = x.axis};
  for (int64_t i = 0; i < std::max<int64_t>(range.count, 1); ++i) {
    y.scale.push_back(x.ScaleAt(range.first + i * range.step));
    y.zero_point.push_back(x.ZeroPointAt(range.first + i * range.step));
  }
  return y;
}

class SliceOp : public PublicOp<SliceOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    const TensorSpec& x = *operands[0];
    RETURN_IF_ERROR(CheckSlice(x.shape, options()));
    const std::vector<SliceBounds> bounds = BoundsOfEachAxis(x.rank());
    TensorSpec y = x;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const SliceRange range = bounds[axis].RangeIn(x.shape[axis]);
      y.shape[axis] = range.count;
      if (x.quantization.axis == axis) y.quantization = SliceQuantization(x.quantization, range);
    }
    return CheckSpec("y", std::move(y));
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y = operands[0];
    const std::vector<SliceBounds> bounds = BoundsOfEachAxis(y.size());
    for (size_t axis = 0; axis < y.size(); ++axis) y[axis] = bounds[axis].CountIn(y[axis]);
    return y;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    const std::vector<SliceBounds> bounds = BoundsOfEachAxis(x.rank());
    StridedCopy copy{.dtype = x.dtype, .from = kX, .to = kY};
    copy.axes.push_back({call.jobs, x.elements(), call.y().elements()});
    for (int axis = 0; axis < x.rank(); ++axis) {
      const SliceRange range = bounds[axis].RangeIn(x.shape[axis]);
      const int64_t stride = Product(x.shape, axis + 1, x.rank());
      copy.from_offset += range.first * stride;
      copy.axes.push_back(
          {range.count, range.step * stride, Product(call.y().shape, axis + 1, x.rank())});
    }
    LaunchPlan plan;
    plan.launches.push_back(PlanStridedCopy(copy, device));
    return plan;
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands&) const override {
    SliceOptions moved = options();
    moved.axes.clear();
    for (size_t i = 0; i < moved.starts.size(); ++i)
      moved.axes.push_back(perm[SlicedAxis(i, perm.size())]);
    return MakeOp(moved);
  }

 private:
  // The axis that entry `i` of the attributes is about.
  size_t SlicedAxis(size_t i, size_t rank) const {
    return options().axes.empty() ? i : AxisFromStart(options().axes[i], rank);
  }

  std::vector<SliceBounds> BoundsOfEachAxis(size_t rank) const {
    const SliceOptions& given = options();
    std::vector<SliceBounds> bounds(rank);
    for (size_t i = 0; i < given.starts.size(); ++i) {
      bounds[SlicedAxis(i, rank)] = {given.starts[i], given.ends[i],
                                     given.steps.empty() ? 1 : given.steps[i]};
    }
    return bounds;
  }
};

}  // namespace

void AddSliceOps(OpRegistry& registry) { registry.Add<SliceOp>(); }

}  // namespace opserve
