#include "kernels/ops/product/errands.h"

#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/product/params.h"
#include "kernels/ops/product/product.h"
#include "kernels/ops/reduce/reduce.h"

namespace opserve {
namespace {

class ColumnMeanOp : public ModelOp {
 public:
  absl::string_view name() const override { return "mean"; }
  std::string Key() const override { return KeyOf(); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    const Shape& x = operands[0]->shape;
    return std::vector{TensorSpec{DType::kF32, {x[0], 1, x[2]}}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const Shape& x = call.x().shape;
    if (!RunsErrands(DType::kF32, device) || x[2] < PANEL) {
      return PlanReduce(Reduction::kMean, call.x(), call.y(), {.axes = Shape{1}, .keep_dims = true},
                        call.jobs, device);
    }
    // Each pass adds so many rows into one, which bounds the rounding error.
    constexpr int64_t kChain = 128;
    const int64_t matrices = call.jobs * x[0];
    MatrixProductParams p{};
    p.task = PRODUCT_TASK_MEAN;
    p.columns = x[2];
    p.row_tile = kChain;
    p.column_tile = PRODUCT_MEAN_COLUMNS;
    p.column_tiles = DivisorOf(p.columns / PRODUCT_MEAN_COLUMNS);
    LaunchPlan plan;
    p.rows = x[1];
    for (BufferRef in = kX; in.kind != kY.kind; p.rows = p.row_tiles.value) {
      p.row_tiles = DivisorOf(CeilDiv(p.rows, kChain));
      const int64_t sums = matrices * p.row_tiles.value;
      const bool last = p.rows <= kChain;
      p.scale = last ? static_cast<float>(x[1]) : 1;
      const BufferRef out = last ? kY : AddScratch(plan, sums * p.columns * SizeOf(DType::kF32));
      plan.launches.push_back(CallProductOnCpu(DType::kF32, p, {.a = in, .y = out},
                                               sums * p.column_tiles.value,
                                               call.jobs * call.x().elements(), device));
      in = out;
    }
    return plan;
  }
};

}  // namespace

bool RunsErrands(DType type, const DeviceTraits& device) {
  return type == DType::kF32 && IsCpu(device) && device.dot_products.x86;
}

Launch PlanFilterErrand(const FilterParams& filter, int64_t largest, const DeviceTraits& device) {
  MatrixProductParams p{};
  p.task = PRODUCT_TASK_FILTER;
  p.filter = filter.window;
  p.rows = filter.pixels;
  p.row_tile = filter.per_item;
  const ProductBuffers buffers{.a = kX,
                               .feed_weights = {BufferRef::Kind::kOperand, 1},
                               .feed_bias = {BufferRef::Kind::kOperand, 2}};
  return CallProductOnCpu(DType::kF32, p, buffers, filter.items, largest, device);
}

OpPtr MakeColumnMeanOp() { return std::make_shared<ColumnMeanOp>(); }

}  // namespace opserve
