#include "kernels/ops/product/product.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/product/params.h"

namespace opserve {
namespace {

// Every device takes this many bytes of arguments.
static_assert(sizeof(MatrixProductParams) + 6 * sizeof(int64_t) <= 1024);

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

// The block of y for each item that ends soonest. A small one shares the work out evenly, but each
// block stages its rows and fetches its panels anew.
void ChooseProductBlock(int64_t matrices, int compute_units, MatrixProductParams& p) {
  double best = INFINITY;
  for (int64_t widest = PRODUCT_COLUMNS; widest >= PRODUCT_STRIP; widest -= PRODUCT_STRIP) {
    const int64_t fewest = CeilDiv(p.rows, PRODUCT_ROWS);
    for (const int64_t cuts : {fewest, fewest + 1, 2 * fewest, 4 * fewest, 8 * fewest}) {
      const int64_t rows = RoundUp(CeilDiv(p.rows, cuts), PRODUCT_TILE_ROWS);
      const int64_t columns = std::min(widest, RoundUp(p.columns, PANEL));
      const int64_t items = matrices * CeilDiv(p.rows, rows) * CeilDiv(p.columns, columns);
      // Half an item more stands for cores that start late or run slowly.
      const double rounds = static_cast<double>(CeilDiv(items, compute_units)) + 0.5;
      const double time = rounds * static_cast<double>(rows * columns + 8 * rows + 4 * columns);
      if (time >= best) continue;
      best = time;
      p.row_tile = rows;
      p.column_tile = columns;
    }
  }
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
                 windows, product_.scale, product_.activation, product_.least, product_.most);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    Shape shape = product_.b.shape;
    shape.push_back(product_.columns);
    return std::vector<TensorSpec>{{operands[0]->dtype, std::move(shape)}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = static_cast<double>(call.y().elements()) * static_cast<double>(depth()),
            .of_matrices = true};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const DType type = call.x().dtype;
    RETURN_IF_ERROR(CheckArithmetic(type, device));
    RETURN_IF_ERROR(CheckGroupLimit(device));
    MatrixProductParams p = ParamsOf(call);
    const int64_t matrices = call.jobs * product_.b.elements() / p.rows;
    const int most = device.max_group_size;
    const int side = IsCpu(device) ? 1 : most >= 256 ? 16 : most >= 64 ? 8 : 4;
    p.row_tile = p.column_tile = 4 * side;
    if (IsCpu(device)) ChooseProductBlock(matrices, device.compute_units, p);
    p.row_tiles = DivisorOf(CeilDiv(p.rows, p.row_tile));
    p.column_tiles = DivisorOf(CeilDiv(p.columns, p.column_tile));

    int64_t largest = call.jobs * call.y().elements();
    for (const std::optional<TensorSpec>& operand : call.operands) {
      if (operand) largest = std::max(largest, call.jobs * operand->elements());
    }
    for (uint32_t axis = 0; axis < p.windows; ++axis) {
      const ProductWindow& w = p.window[axis];
      largest = std::max(
          largest, p.axes[axis].length.value * w.stride + w.taps.value * w.dilation + w.before);
    }
    ProgramBuilder program(
        IsCpu(device) ? "ops/product/product_cpu.cl" : "ops/product/product_gpu.cl", device,
        side * side, largest);
    program.DefineType("X", IsFloat(type) ? type : BitsType(type)).Define("SIDE", side);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("product",
                     {kX, InputAt(1), product_.bias ? InputAt(2) : kNoBuffer,
                      product_.residual ? InputAt(3) : kNoBuffer, kY},
                     p, matrices * p.row_tiles.value * p.column_tiles.value * side * side));
    return plan;
  }

 private:
  int64_t depth() const {
    int64_t depth = product_.a.shape.back();
    for (const Sliding& window : product_.windows) depth *= window.taps;
    return depth;
  }

  // All but the blocks.
  MatrixProductParams ParamsOf(const Invocation& call) const {
    MatrixProductParams p{};
    p.columns = product_.columns;
    p.depth = depth();
    p.channels = DivisorOf(product_.a.shape.back());
    p.a_start = product_.a.offset;
    p.a_step = p.channels.value == 1 ? 1 : product_.a.strides.back();
    p.a_count = call.x().elements() * (call.per_job[0] ? call.jobs : 1);
    if (product_.bias) {
      p.has_bias = 1;
      p.bias_start = product_.bias->offset;
      p.bias_step = product_.bias->strides.back();
    }
    if (product_.residual) {
      p.has_residual = 1;
      p.residual_start = product_.residual->offset;
      p.residual_step = product_.residual->strides.back();
    }
    p.scale = product_.scale;
    p.activation = static_cast<uint32_t>(product_.activation);
    p.least = product_.activation == Fn::kClip ? product_.least : -INFINITY;
    p.most = product_.activation == Fn::kClip ? product_.most : INFINITY;

    p.windows = product_.windows.size();
    for (uint32_t axis = 0; axis < PRODUCT_WINDOWS; ++axis) {
      const Sliding w = axis < p.windows ? product_.windows[p.windows - 1 - axis] : Sliding{};
      p.window[axis] = {DivisorOf(w.taps), w.pixels, w.stride, w.dilation, w.before, w.step};
    }
    const ProductWindow& inner = p.window[0];
    const bool joined = inner.dilation == 1 && inner.step == p.channels.value * p.a_step;
    p.joined_taps = joined ? inner.taps.value : 1;
    SetAxes(call, p);
    return p;
  }

  void SetAxes(const Invocation& call, MatrixProductParams& p) const {
    const View y = View::Dense(call.y().shape);
    std::vector<ProductAxis> axes;
    for (int axis = product_.b.rank() - 1; axis >= 0; --axis) {
      axes.push_back({DivisorOf(y.shape[axis]), product_.a.strides[axis], product_.b.strides[axis],
                      product_.bias ? product_.bias->strides[axis] : 0,
                      product_.residual ? product_.residual->strides[axis] : 0, y.strides[axis]});
    }
    axes.push_back({DivisorOf(call.jobs), JobStride(call, 0), JobStride(call, 1),
                    product_.bias ? JobStride(call, 2) : 0,
                    product_.residual ? JobStride(call, 3) : 0, y.elements()});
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

  const MatrixProduct product_;
};

}  // namespace

bool IsProductActivation(Fn function) {
  constexpr std::array kFunctions{Fn::kIdentity, Fn::kClip,      Fn::kSigmoid, Fn::kTanh,
                                  Fn::kSilu,     Fn::kHardSwish, Fn::kGelu,    Fn::kGeluTanh};
  return std::ranges::count(kFunctions, function) > 0;
}

OpPtr MakeProductOp(MatrixProduct product) {
  return std::make_shared<MatrixProductOp>(std::move(product));
}

}  // namespace opserve
