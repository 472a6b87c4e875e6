#include "kernels/ops/product/feeds.h"

#include <algorithm>

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/filter/filter.h"
#include "kernels/ops/map/expression.h"

namespace opserve {
namespace {

// The operands b, the bias and the residual come before those of the producer.
constexpr int kOwnOperands = 3;

// x * gate, where a run of the rows of x shares one row of the gate.
struct Gating {
  int x, gate;  // Among the operands of the expression.
  int64_t rows;
};

std::optional<Gating> GatingOf(const Expression& e, int64_t depth) {
  using Kind = Expression::Step::Kind;
  if (e.views.size() != 2 || e.steps.size() != 3 || e.steps[0].kind != Kind::kRead ||
      e.steps[1].kind != Kind::kRead || e.steps[2].function != Fn::kMul) {
    return std::nullopt;
  }
  for (const int x : {0, 1}) {
    const View& gate = e.views[1 - x];
    int64_t rows = 1;
    for (int axis = 0; axis < gate.rank(); ++axis) {
      if (gate.strides[axis] == 0) rows *= gate.shape[axis];
    }
    const int64_t runs = gate.elements() / (rows * depth);
    const std::optional<View> split =
        runs * rows * depth == gate.elements() ? gate.Reshaped({runs, rows, depth}) : std::nullopt;
    if (!e.views[x].dense() || !split || (rows > 1 && split->strides[1] != 0)) continue;
    if (split->Sliced(1, 0, 1, 1).dense()) return Gating{x, 1 - x, rows};
  }
  return std::nullopt;
}

class FedProductOp : public ModelOp {
 public:
  FedProductOp(const MatrixProduct& product, OpPtr producer, std::optional<Gating> gating)
      : product_(product),
        alone_(MakeProductOp(product)),
        producer_(std::move(producer)),
        gating_(gating) {}

  absl::string_view name() const override { return "product"; }
  std::string Key() const override { return KeyOf(alone_->Key(), producer_->Key()); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return alone_->Infer(operands);
  }

  Work WorkOf(const Invocation& call) const override {
    const auto [first, second] = Split(call);
    return {producer_->WorkOf(first).arithmetic + alone_->WorkOf(second).arithmetic, 0, true};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const auto [first, second] = Split(call);
    const bool fused = IsCpu(device) && Fuses(first, second);
    std::vector<BufferRef> fed{InputAt(kOwnOperands), InputAt(kOwnOperands + 1), kNoBuffer};
    ProductFeed feed;
    if (gating_) {
      fed = {InputAt(kOwnOperands + gating_->x), InputAt(kOwnOperands + gating_->gate), kNoBuffer};
      feed = GatedRows{gating_->rows};
    } else {
      fed[2] = InputAt(kOwnOperands + 2);
      feed = *WindowOfFilter(*producer_);
    }
    LaunchPlan plan;
    if (!fused) {
      ASSIGN_OR_RETURN(plan, producer_->Plan(first, device));
      fed = {AddScratch(plan, call.jobs * first.y().bytes()), kNoBuffer, kNoBuffer};
      feed = {};
      for (BufferRef& ref : plan.launches[0].buffers) {
        if (ref.kind == BufferRef::Kind::kOperand) ref.index += kOwnOperands;
        if (ref.kind == BufferRef::Kind::kOutput) ref = fed[0];
      }
    }
    const ProductBuffers buffers{fed[0], InputAt(0), InputAt(1), InputAt(2), fed[1], fed[2]};
    ASSIGN_OR_RETURN(plan.launches.emplace_back(),
                     PlanProduct(product_, second, buffers, feed, device));
    return plan;
  }

 private:
  // As the two steps would be called.
  std::pair<Invocation, Invocation> Split(const Invocation& call) const {
    Invocation first = call, second = call;
    first.operands.erase(first.operands.begin(), first.operands.begin() + kOwnOperands);
    first.per_job.erase(first.per_job.begin(), first.per_job.begin() + kOwnOperands);
    first.outputs = *producer_->Infer(first.operands);
    second.operands = {first.y(), call.operands[0], call.operands[1], call.operands[2]};
    second.per_job = {true, call.per_job[0], call.per_job[1], call.per_job[2]};
    return {std::move(first), std::move(second)};
  }

  // Whether the rows of all jobs are one matrix, in the order in which the producer makes them.
  bool Fuses(const Invocation& first, const Invocation& second) const {
    const auto single = [](const auto& x) { return x->dtype == DType::kF32; };
    const int64_t elements = product_.a.elements();
    if (!std::ranges::all_of(first.operands, single) || first.y().dtype != DType::kF32 ||
        first.y().elements() != elements || second.per_job[1]) {
      return false;
    }
    return !gating_ || (first.per_job[0] && first.per_job[1] &&
                        first.operands[gating_->x]->elements() == elements &&
                        first.operands[gating_->gate]->elements() * gating_->rows == elements);
  }

  const MatrixProduct product_;
  const OpPtr alone_, producer_;
  const std::optional<Gating> gating_;  // Without it, the producer is a filter.
};

}  // namespace

OpPtr MakeFedProductOp(const MatrixProduct& product, const Op& producer) {
  const int64_t depth = product.a.shape.back();
  for (int axis = 0; axis < product.b.rank(); ++axis) {
    if (product.b.shape[axis] > 1 && product.b.strides[axis] != 0) return nullptr;
  }
  if (!product.windows.empty() || !product.a.dense()) return nullptr;
  if (const FilterWindow* window = WindowOfFilter(producer); window && window->channels == depth) {
    return std::make_shared<FedProductOp>(product, MakeFilterOp(*window), std::nullopt);
  }
  const Expression* expression = ExpressionOf(producer);
  const std::optional<Gating> gating = expression ? GatingOf(*expression, depth) : std::nullopt;
  return gating ? std::make_shared<FedProductOp>(product, MakeExpressionOp(*expression), gating)
                : nullptr;
}

}  // namespace opserve
