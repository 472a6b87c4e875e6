// add and mul.

#include "kernels/operators.h"
#include "kernels/ops/arithmetic/map.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

template <class Options, MapExpression kExpression, Epilogue::Kind kEpilogue>
class ArithmeticOp : public PublicOp<Options> {
 public:
  using PublicOp<Options>::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return MapOutput(*operands[0], *operands[1]);
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    return BroadcastLengths(operands[0], operands[1]);
  }

  Work WorkOf(const Invocation&) const override {
    return {.table_bytes = sizeof(MapAxis) * 2 * kMaxRank};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanMap(kExpression, this->options().activation, call, device);
  }

  // An `other` that has axes would have to be transposed too.
  OpPtr BeforeTranspose(std::span<const int>, const Operands& operands) const override {
    return operands[1]->rank() == 0 ? MakeOp(this->options()) : nullptr;
  }

  Epilogue AsEpilogue(const Operands& operands) const override {
    const DType type = operands[0]->dtype;
    if (operands[0] != operands[1] || !IsFloat(type) || type == DType::kF64) return {};
    return {kEpilogue, this->options().activation};
  }
};

}  // namespace

void AddArithmeticOps(OpRegistry& registry) {
  registry.Add<ArithmeticOp<AddOptions, MapExpression::kAdd, Epilogue::Kind::kAdd>>();
  registry.Add<ArithmeticOp<MulOptions, MapExpression::kMul, Epilogue::Kind::kMul>>();
}

}  // namespace opserve
