#include "kernels/ops/attention/attention.h"

#include <algorithm>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"

namespace opserve {
namespace {

class AttentionOp : public ModelOp {
 public:
  explicit AttentionOp(Attending attending) : a_(std::move(attending)), outer_(a_.q.rank() - 2) {}

  absl::string_view name() const override { return "attention"; }
  std::string Key() const override {
    return KeyOf(a_.q, a_.kt, a_.v, a_.mask, a_.scale, a_.clear_nans);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    Shape shape(a_.q.shape.begin(), a_.q.shape.end() - 2);
    shape.insert(shape.begin() + QueryAxis(), a_.q.shape[outer_]);
    shape.push_back(a_.v.shape.back());
    return std::vector{TensorSpec{operands[0]->dtype, std::move(shape)}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic =
                (static_cast<double>(a_.q.elements()) + static_cast<double>(call.y().elements())) *
                static_cast<double>(a_.kt.shape.back()),
            .of_matrices = true};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    RETURN_IF_ERROR(CheckGroupLimit(device));
    const bool matrices =
        HasMatrixUnits(device, call.x().dtype) && a_.q.shape.back() <= ATTENTION_WIDTH;
    const int most = device.max_group_size;
    const int side = IsCpu(device) ? 1 : most >= 256 ? 16 : most >= 64 ? 8 : 4;
    const int group = matrices ? 128 : side * side;
    AttentionParams p = ParamsOf(call);
    p.query_blocks =
        DivisorOf(CeilDiv(p.queries, IsCpu(device) || matrices ? ATTENTION_QUERIES : 4 * side));

    int64_t largest = call.y().elements();
    for (const std::optional<TensorSpec>& operand : call.operands) {
      if (operand) largest = std::max(largest, operand->elements());
    }
    ProgramBuilder program(IsCpu(device) ? "ops/attention/attention_cpu.cl"
                           : matrices    ? "ops/attention/attention_matrices.cl"
                                         : "ops/attention/attention_gpu.cl",
                           device, group, std::max(largest * call.jobs, p.keys));
    program.DefineType("X", call.x().dtype).Define("SIDE", side).Define("MATRIX_UNITS", matrices);
    // The size of a head, unlike the length of a sequence, is the same in all of a model's calls.
    if (!IsCpu(device))
      program.Define("HEAD", RoundUp(std::max(p.width, matrices ? p.depth : 0), 32));
    const int64_t heads = call.jobs * Product(a_.q.shape, 0, outer_);
    LaunchPlan plan;
    plan.launches.push_back(program.Call(
        "attention", {kX, InputAt(1), InputAt(2), a_.mask ? InputAt(3) : kNoBuffer, kY}, p,
        heads * p.query_blocks.value * group));
    return plan;
  }

 private:
  int QueryAxis() const { return std::min(outer_, 1); }

  AttentionParams ParamsOf(const Invocation& call) const {
    const View mask = a_.mask.value_or(View{{}, Shape(a_.q.rank())});
    const View y = View::Dense(call.y().shape);
    AttentionParams p{};
    std::ranges::fill(p.lengths, DivisorOf(1));
    for (int axis = 0; axis < outer_; ++axis) {
      p.lengths[outer_ - 1 - axis] = DivisorOf(a_.q.shape[axis]);
      p.steps[outer_ - 1 - axis] = {a_.q.strides[axis], a_.kt.strides[axis], a_.v.strides[axis],
                                    mask.strides[axis], y.strides[axis == 0 ? 0 : axis + 1]};
    }
    p.lengths[ATTENTION_OUTER_AXES] = DivisorOf(call.jobs);
    p.steps[ATTENTION_OUTER_AXES] = {JobStride(call, 0), JobStride(call, 1), JobStride(call, 2),
                                     JobStride(call, 3), y.elements()};
    p.start = {a_.q.offset, a_.kt.offset, a_.v.offset, mask.offset, 0};
    p.row = {a_.q.strides[outer_], a_.kt.strides.back(), a_.v.strides[outer_], mask.strides[outer_],
             y.strides[QueryAxis()]};
    p.column = {a_.q.strides.back(), a_.kt.strides[outer_], a_.v.strides.back(),
                mask.strides.back(), 1};
    p.queries = a_.q.shape[outer_];
    p.keys = a_.kt.shape.back();
    p.depth = a_.q.shape.back();
    p.width = a_.v.shape.back();
    p.has_mask = a_.mask.has_value();
    p.clear_nans = a_.clear_nans;
    p.scale = a_.scale;
    const int64_t chunk = 16 / SizeOf(call.x().dtype);
    int64_t offsets = p.depth | p.width;
    for (const AttentionPlaces& step : p.steps) offsets |= step.q | step.k | step.v;
    for (const AttentionPlaces& step : {p.start, p.row}) offsets |= step.q | step.k | step.v;
    p.in_chunks = offsets % chunk == 0 && p.column.q == 1 && p.column.k == 1 && p.column.v == 1;
    int64_t mask_offsets = p.keys | p.start.mask | p.row.mask;
    for (const AttentionPlaces& step : p.steps) mask_offsets |= step.mask;
    p.mask_in_pairs = a_.mask && p.column.mask == 1 && mask_offsets % 2 == 0;
    return p;
  }

  const Attending a_;
  const int outer_;
};

}  // namespace

bool SuitsAttention(DType type, int64_t depth, int64_t width) {
  return IsFloat(type) && type != DType::kF64 && depth > 0 && depth <= ATTENTION_DEPTH &&
         width > 0 && width <= ATTENTION_WIDTH;
}

OpPtr MakeAttentionOp(Attending attending) {
  return std::make_shared<AttentionOp>(std::move(attending));
}

}  // namespace opserve
