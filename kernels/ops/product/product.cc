#include "kernels/ops/product/product.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/product/feeds.h"
#include "kernels/ops/product/params.h"
#include "kernels/ops/product/tiling.h"

namespace opserve {
namespace {

// Every device takes this many bytes of arguments.
static_assert(sizeof(MatrixProductParams) + 8 * sizeof(int64_t) <= 1024);
static_assert(offsetof(MatrixProductParams, relay) == 0);

// Adds an axis outside the others, or lengthens the last from `first` on if it continues that one.
void AddProductAxis(const ProductAxis& axis, uint32_t first, MatrixProductParams& p) {
  if (axis.length.value == 1) return;
  if (p.all_axes > first) {
    ProductAxis& inner = p.axes[p.all_axes - 1];
    const int64_t n = inner.length.value;
    if (axis.a == n * inner.a && axis.b == n * inner.b && axis.bias == n * inner.bias &&
        axis.residual == n * inner.residual && axis.y == n * inner.y) {
      inner.length = DivisorOf(n * axis.length.value);
      return;
    }
  }
  p.axes[p.all_axes++] = axis;
}

int64_t DepthOf(const MatrixProduct& product) {
  int64_t depth = product.a.shape.back();
  for (const Sliding& window : product.windows) depth *= window.taps;
  return depth;
}

void SetAxes(const MatrixProduct& product, const Invocation& call, MatrixProductParams& p) {
  const View y = View::Dense(call.y().shape);
  std::vector<ProductAxis> axes;
  for (int axis = product.b.rank() - 1; axis >= 0; --axis) {
    axes.push_back({DivisorOf(y.shape[axis]), product.a.strides[axis], product.b.strides[axis],
                    product.bias ? product.bias->strides[axis] : 0,
                    product.residual ? product.residual->strides[axis] : 0, y.strides[axis]});
  }
  axes.push_back({DivisorOf(call.jobs), ModelOp::JobStride(call, 0), ModelOp::JobStride(call, 1),
                  product.bias ? ModelOp::JobStride(call, 2) : 0,
                  product.residual ? ModelOp::JobStride(call, 3) : 0, y.elements()});
  for (; p.all_axes < p.windows; axes.erase(axes.begin() + 1)) p.axes[p.all_axes++] = axes[1];
  for (const ProductAxis& axis : axes) {
    if (axis.b == 0) AddProductAxis(axis, p.windows, p);
  }
  p.row_axes = p.all_axes;
  for (const ProductAxis& axis : axes) {
    if (axis.b != 0) AddProductAxis(axis, p.row_axes, p);
  }
  p.rows = 1;
  for (uint32_t axis = 0; axis < p.row_axes; ++axis) p.rows *= p.axes[axis].length.value;
}

// All but the tiles.
MatrixProductParams ProductParamsOf(const MatrixProduct& product, const Invocation& call) {
  MatrixProductParams p{};
  p.columns = product.columns;
  p.depth = DepthOf(product);
  p.channels = DivisorOf(product.a.shape.back());
  p.a_start = product.a.offset;
  p.a_step = p.channels.value == 1 ? 1 : product.a.strides.back();
  p.a_count = call.x().elements() * (call.per_job[0] ? call.jobs : 1);
  if (product.bias) {
    p.has_bias = 1;
    p.bias_start = product.bias->offset;
    p.bias_step = product.bias->strides.back();
  }
  if (product.residual) {
    p.has_residual = 1;
    p.residual_start = product.residual->offset;
    p.residual_step = product.residual->strides.back();
  }
  p.scale = product.scale;
  p.activation = product.activation.Params();

  p.windows = product.windows.size();
  for (uint32_t axis = 0; axis < PRODUCT_WINDOWS; ++axis) {
    const Sliding w = axis < p.windows ? product.windows[p.windows - 1 - axis] : Sliding{};
    p.window[axis] = {DivisorOf(w.taps), w.pixels, w.stride, w.dilation, w.before, w.step};
  }
  const ProductWindow& inner = p.window[0];
  const bool joined = inner.dilation == 1 && inner.step == p.channels.value * p.a_step;
  p.joined_taps = joined ? inner.taps.value : 1;
  SetAxes(product, call, p);
  // Joined taps that never leave the image are as many channels, which may then make whole chunks.
  const int64_t reach = (p.axes[0].length.value - 1) * inner.stride + inner.taps.value;
  if (p.windows > 0 && joined && inner.before == 0 && reach <= inner.pixels) {
    p.channels = DivisorOf(p.channels.value * inner.taps.value);
    p.window[0].taps = DivisorOf(1);
    p.joined_taps = 1;
  }
  return p;
}

int64_t LargestIndex(const MatrixProductParams& p, const Invocation& call) {
  int64_t largest = call.jobs * call.y().elements();
  for (size_t i = 0; i < call.operands.size(); ++i) {
    if (!call.operands[i]) continue;
    largest = std::max(largest, (call.per_job[i] ? call.jobs : 1) * call.operands[i]->elements());
  }
  for (uint32_t axis = 0; axis < p.windows; ++axis) {
    const ProductWindow& w = p.window[axis];
    largest = std::max(largest,
                       p.axes[axis].length.value * w.stride + w.taps.value * w.dilation + w.before);
  }
  return largest;
}

class MatrixProductOp : public ModelOp {
 public:
  explicit MatrixProductOp(MatrixProduct product) : product_(std::move(product)) {}

  absl::string_view name() const override { return "product"; }

  std::string Key() const override {
    std::vector<int64_t> windows;
    for (const Sliding& w : product_.windows) {
      windows.insert(windows.end(), {w.pixels, w.step, w.taps, w.stride, w.dilation, w.before});
    }
    return KeyOf(product_.a, product_.b, product_.columns, product_.bias, product_.residual,
                 windows, product_.scale, product_.activation.Key());
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    Shape shape = product_.b.shape;
    shape.push_back(product_.columns);
    return std::vector<TensorSpec>{{operands[0]->dtype, std::move(shape)}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic =
                static_cast<double>(call.y().elements()) * static_cast<double>(DepthOf(product_)),
            .of_matrices = true};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const ProductBuffers buffers{kX, InputAt(1), InputAt(2), InputAt(3)};
    LaunchPlan plan;
    ASSIGN_OR_RETURN(plan.launches.emplace_back(),
                     PlanProduct(product_, call, buffers, {}, device));
    return plan;
  }

  OpPtr Inline(size_t operand, const Op& producer) const override {
    return operand == 0 ? MakeFedProductOp(product_, producer) : nullptr;
  }

 private:
  const MatrixProduct product_;
};

DType KernelType(DType type) { return IsFloat(type) ? type : BitsType(type); }

// Of one matrix, once its tile is chosen.
int64_t CountTiles(MatrixProductParams& p) {
  p.row_tiles = DivisorOf(CeilDiv(p.rows, p.row_tile));
  p.column_tiles = DivisorOf(CeilDiv(p.columns, p.column_tile));
  return p.row_tiles.value * p.column_tiles.value;
}

}  // namespace

Launch CallProductOnCpu(DType type, const MatrixProductParams& p, const ProductBuffers& buffers,
                        int64_t groups, int64_t largest, const DeviceTraits& device) {
  ProgramBuilder program("ops/product/product_cpu.cl", device, 1, largest);
  program.DefineType("X", KernelType(type))
      .Define("RELAYS", device.dot_products.x86)
      .Define("ASSEMBLY", device.dot_products.assembly);
  Launch launch = program.Call("product",
                               {buffers.a, buffers.b, buffers.bias, buffers.residual, buffers.y,
                                buffers.feed_weights, buffers.feed_bias},
                               p, groups);
  launch.relays = device.dot_products.x86;
  if (p.task != 0) launch.task = p.task == PRODUCT_TASK_FILTER ? "filter" : "mean";
  return launch;
}

absl::StatusOr<Launch> PlanProduct(const MatrixProduct& product, const Invocation& call,
                                   ProductBuffers buffers, const ProductFeed& feed,
                                   const DeviceTraits& device) {
  const DType type = call.x().dtype;
  RETURN_IF_ERROR(CheckArithmetic(type, device));
  RETURN_IF_ERROR(CheckGroupLimit(device));
  MatrixProductParams p = ProductParamsOf(product, call);
  if (const auto* filter = std::get_if<FilterWindow>(&feed)) {
    p.feeds = PRODUCT_FEEDS_FILTER;
    p.filter = *filter;
  } else if (const auto* gated = std::get_if<GatedRows>(&feed)) {
    p.feeds = PRODUCT_FEEDS_GATE;
    p.gated_rows = DivisorOf(gated->count);
  }
  if (!product.bias) buffers.bias = kNoBuffer;
  if (!product.residual) buffers.residual = kNoBuffer;
  const int64_t matrices = call.jobs * product.b.elements() / p.rows;
  if (IsCpu(device)) {
    TileProductForCpu(matrices, device, p);
    const int64_t groups = matrices * CountTiles(p);
    return CallProductOnCpu(type, p, buffers, groups, LargestIndex(p, call), device);
  }
  // A job alone must get the program of its batches.
  Invocation batch = call;
  batch.jobs = 2;
  const bool in_groups = SuitsGroupMatrices(ProductParamsOf(product, batch), type, device);
  ProgramBuilder program(in_groups ? "ops/product/product_groups.cl" : "ops/product/product_gpu.cl",
                         device, GroupSize(device, 128), LargestIndex(p, call));
  program.DefineType("X", KernelType(type));
  const std::string kernel = TileProductForGpu(matrices, type, in_groups, device, program, p);
  const int64_t groups = matrices * CountTiles(p);
  return program.Call(kernel, {buffers.a, buffers.b, buffers.bias, buffers.residual, buffers.y}, p,
                      groups * program.group_size());
}

OpPtr MakeProductOp(MatrixProduct product) {
  return std::make_shared<MatrixProductOp>(std::move(product));
}

}  // namespace opserve
