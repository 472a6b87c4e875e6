// reduce_mean, reduce_sum and reduce_sum_square.

#include "kernels/ops/reduce/reduce.h"
#include "kernels/public_op.h"

namespace opserve {
namespace {

template <class Options, Reduction kReduction>
class ReduceOp : public PublicOp<Options> {
 public:
  using PublicOp<Options>::PublicOp;

  absl::StatusOr<TensorSpec> Output(const Operands& operands) const override {
    return ReduceOutput(kReduction, *operands[0], this->options());
  }

  Dims OutputLengths(std::span<const Dims> operands) const override {
    const Dims& x = operands[0];
    const std::vector<bool> reduced = *ReducedAxes({DType::kF32, Shape(x.size())}, this->options());
    Dims y;
    for (size_t axis = 0; axis < x.size(); ++axis) {
      if (!reduced[axis]) y.push_back(x[axis]);
      if (reduced[axis] && this->options().keep_dims) y.emplace_back(1);
    }
    return y;
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    return PlanReduce(kReduction, call.x(), call.y(), this->options(), call.jobs, device);
  }
};

}  // namespace

void AddReduceOps(OpRegistry& registry) {
  registry.Add<ReduceOp<ReduceMeanOptions, Reduction::kMean>>();
  registry.Add<ReduceOp<ReduceSumOptions, Reduction::kSum>>();
  registry.Add<ReduceOp<ReduceSumSquareOptions, Reduction::kSumSquare>>();
}

}  // namespace opserve
