#include "kernels/ops/views/views.h"

#include "kernels/common/planning.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/model_op.h"

namespace opserve {
namespace {

class AliasOp : public ModelOp {
 public:
  AliasOp(Shape shape, Quantization quantization)
      : y_{DType::kU8, std::move(shape), std::move(quantization)} {}

  absl::string_view name() const override { return "view"; }
  std::string Key() const override { return KeyOf(y_); }
  bool IsView() const override { return true; }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{TensorSpec{operands[0]->dtype, y_.shape, y_.quantization}};
  }
  absl::StatusOr<LaunchPlan> Plan(const Invocation&, const DeviceTraits&) const override {
    return LaunchPlan{};
  }

 private:
  const TensorSpec y_;  // It takes the type of its operand.
};

class AssembleOp : public ModelOp {
 public:
  AssembleOp(TensorSpec y, std::vector<Piece> pieces)
      : y_(std::move(y)), pieces_(std::move(pieces)) {}

  absl::string_view name() const override { return "copy"; }

  std::string Key() const override {
    KeyWriter key;
    key.Add(KeyOf(y_));
    for (const Piece& piece : pieces_) key.Add(piece.from, piece.to);
    return key.Take();
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands&) const override {
    return std::vector{y_};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    LaunchPlan plan;
    for (int i = 0; i < std::ssize(pieces_); ++i) {
      const auto& [from, to] = pieces_[i];
      if (to.elements() == 0) continue;
      StridedCopy copy{y_.dtype, InputAt(i), kY, from.offset, to.offset};
      copy.axes.push_back({call.jobs, JobStride(call, i), y_.elements()});
      for (const int axis : to.Order()) {
        copy.axes.push_back({to.shape[axis], from.strides[axis], to.strides[axis]});
      }
      plan.launches.push_back(PlanStridedCopy(copy, device));
    }
    return plan;
  }

 private:
  const TensorSpec y_;
  const std::vector<Piece> pieces_;
};

}  // namespace

OpPtr MakeAliasOp(Shape shape, Quantization quantization) {
  return std::make_shared<AliasOp>(std::move(shape), std::move(quantization));
}

OpPtr MakeAssembleOp(TensorSpec y, std::vector<Piece> pieces) {
  return std::make_shared<AssembleOp>(std::move(y), std::move(pieces));
}

}  // namespace opserve
