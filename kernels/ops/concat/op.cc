// concat: joins tensors along an axis, with one strided copy for each.

#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/operators.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

absl::Status CheckJoinable(const TensorSpec& first, const TensorSpec& part, size_t number,
                           int axis) {
  if (part.dtype != first.dtype) {
    return Invalid("x", number, " is ", Name(part.dtype), ", but x0 is ", Name(first.dtype),
                   "; all parts must have one type");
  }
  if (part.rank() != first.rank()) {
    return Invalid("x", number, " ", ToString(part.shape), " has rank ", part.rank(), ", but x0 ",
                   ToString(first.shape), " has rank ", first.rank());
  }
  for (int other = 0; other < first.rank(); ++other) {
    if (other == axis || part.shape[other] == first.shape[other]) continue;
    return Invalid("x", number, " ", ToString(part.shape), " and x0 ", ToString(first.shape),
                   " differ along axis ", other, "; they may differ only along axis ", axis);
  }
  return absl::OkStatus();
}

// A part that is one long has a single scale, and so names no axis.
bool HasScalesAlong(const TensorSpec& part, int axis) {
  const std::optional<int64_t> own = part.quantization.axis;
  return part.quantized() && (own ? *own == axis : part.shape[axis] == 1);
}

absl::StatusOr<Quantization> JoinQuantizations(const Operands& parts, int axis) {
  const auto along = [&](const auto& part) { return HasScalesAlong(*part, axis); };
  const auto several = [](const auto& part) { return part->quantization.axis.has_value(); };
  if (std::ranges::all_of(parts, along) && std::ranges::any_of(parts, several)) {
    Quantization joined{.axis = axis};
    for (const std::optional<TensorSpec>& part : parts) {
      std::ranges::copy(part->quantization.scale, std::back_inserter(joined.scale));
      std::ranges::copy(part->quantization.zero_point, std::back_inserter(joined.zero_point));
    }
    return joined;
  }
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i]->quantization == parts[0]->quantization) continue;
    return Invalid("x", i, " ", ToString(*parts[i]), " is not quantized as x0 ",
                   ToString(*parts[0]),
                   " is; all parts must have the same scales and zero points, so convert it first");
  }
  return parts[0]->quantization;
}

class ConcatOp : public PublicOp<ConcatOptions> {
 public:
  using PublicOp::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    if (!options().axis) return Invalid("axis is required");
    const TensorSpec& first = *operands[0];
    ASSIGN_OR_RETURN(const int axis, CheckAxisOf("x0", first.shape, "axis", *options().axis));
    TensorSpec y = first;
    for (size_t i = 1; i < operands.size(); ++i) {
      const TensorSpec& part = *operands[i];
      RETURN_IF_ERROR(CheckJoinable(first, part, i, axis));
      if (__builtin_add_overflow(y.shape[axis], part.shape[axis], &y.shape[axis]))
        return Invalid("y is too large: its size overflows");
    }
    ASSIGN_OR_RETURN(y.quantization, JoinQuantizations(operands, axis));
    return CheckSpec("y", std::move(y));
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    Dims y = operands[0];
    const int joined = AxisFromStart(*options().axis, y.size());
    for (const Dims& part : operands.subspan(1)) {
      for (int axis = 0; axis < std::ssize(y); ++axis) {
        if (axis == joined) {
          y[axis] = y[axis] + part[axis];
        } else if (part[axis].known()) {
          y[axis] = part[axis];
        }
      }
    }
    return y;
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& y = call.y();
    const int axis = AxisFromStart(*options().axis, y.rank());
    const int64_t rows = Product(y.shape, 0, axis);
    const int64_t y_row = y.elements() / rows;
    LaunchPlan plan;
    int64_t column = 0;
    for (int i = 0; i < std::ssize(call.operands); ++i) {
      const int64_t row = call.operands[i]->elements() / rows;
      if (row == 0) continue;
      const StridedCopy copy{.dtype = y.dtype,
                             .from = {BufferRef::Kind::kOperand, i},
                             .to = kY,
                             .to_offset = column,
                             .axes = {{call.jobs, call.per_job[i] ? rows * row : 0, y.elements()},
                                      {rows, row, y_row},
                                      {row, 1, 1}}};
      plan.launches.push_back(PlanStridedCopy(copy, device));
      column += row;
    }
    return plan;
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands&) const override {
    return MakeOp(ConcatOptions{.axis = perm[AxisFromStart(*options().axis, perm.size())]});
  }
};

}  // namespace

void AddConcatOps(OpRegistry& registry) { registry.Add<ConcatOp>(); }

}  // namespace opserve
