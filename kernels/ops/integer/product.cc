#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/ops/integer/integer_op.h"

namespace opserve {
namespace {

enum IntegerProductOperand { kBytePanels = kIntegerResidual + 1, kColumnSums, kColumnZeros };

// It takes the block that ends soonest, as the float product does.
void TileIntegersForCpu(int64_t matrices, int cores, IntegerProductParams& p) {
  constexpr int64_t kCachedStage = 96 << 10;
  const int64_t most = std::clamp<int64_t>(kCachedStage / RoundUp(p.depth, INTEGER_LINE),
                                           INTEGER_TILE_ROWS, INTEGER_ROWS);
  const int64_t fewest = CeilDiv(p.rows, most / INTEGER_TILE_ROWS * INTEGER_TILE_ROWS);
  const int64_t to_stage = 16, to_fetch = 6;  // In multiply-adds for each term.
  double best = INFINITY;
  for (const int64_t parts : {1, 2, 4, 8, 16}) {
    const int64_t columns = RoundUp(CeilDiv(p.columns, parts), 4 * int64_t{INTEGER_PANEL});
    for (const int64_t cuts : {fewest, RoundUp(fewest, cores), 2 * fewest, 4 * fewest}) {
      const int64_t rows = RoundUp(CeilDiv(p.rows, cuts), INTEGER_TILE_ROWS);
      const int64_t items = matrices * CeilDiv(p.rows, rows) * CeilDiv(p.columns, columns);
      const double time =
          (static_cast<double>(CeilDiv(items, cores)) + 0.25) *
          static_cast<double>(rows * columns + to_stage * rows + to_fetch * columns);
      if (time >= best) continue;
      best = time;
      p.row_tile = rows;
      p.column_tile = columns;
    }
  }
}

class IntegerProductOp : public IntegerOp {
 public:
  IntegerProductOp(const IntegerAxis& down, const IntegerAxis& across, int64_t columns,
                   const IntegerEnding& ending)
      : IntegerOp(down, across, ending), columns_(columns) {}

  absl::string_view name() const override { return "integer_product"; }
  std::string Key() const override { return KeyWriter().Add(CommonKey(), columns_).Take(); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    const Shape& x = operands[kIntegerX]->shape;
    Shape y{x[0], x[1], columns_};
    if (x.size() == 4) y = {x[0], down_.outputs.value, across_.outputs.value, columns_};
    return std::vector{TensorSpec{ending_.type, std::move(y)}};
  }

  Work WorkOf(const Invocation& call) const override {
    // A device multiplies four bytes in the time of one float.
    return {.arithmetic = static_cast<double>(call.y().elements()) *
                          static_cast<double>(call.operands[kBytePanels]->shape[2]),
            .of_matrices = true};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    RETURN_IF_ERROR(CheckGroupLimit(device));
    IntegerProductParams p = ParamsOf(call);
    const int64_t matrices = p.matrices.value * (JoinsJobs(call) ? 1 : call.jobs);
    if (JoinsJobs(call)) p.rows *= call.jobs;
    const bool matrix_units = HasMatrixUnits(device, DType::kU8);
    const char* const source = IsCpu(device) ? "cpu" : matrix_units ? "matrices" : "gpu";
    ProgramBuilder program =
        ProgramOf(absl::StrCat("ops/integer/product_", source, ".cl"), call, device);
    if (matrix_units) program.DefineType("X", DType::kU8).Define("MATRIX_UNITS", true);
    p.row_tile = program.group_size() / (matrix_units ? 1 : 2);
    p.column_tile = INTEGER_GPU_COLUMNS;
    if (IsCpu(device)) TileIntegersForCpu(matrices, device.compute_units, p);
    p.row_tiles = DivisorOf(CeilDiv(p.rows, p.row_tile));
    p.column_tiles = DivisorOf(CeilDiv(p.columns, p.column_tile));
    const int64_t groups = matrices * p.row_tiles.value * p.column_tiles.value;
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("integer_product", BuffersOf(call), p, groups * program.group_size()));
    return plan;
  }

 private:
  // Whether the rows of all jobs can count as those of one.
  static bool JoinsJobs(const Invocation& call) {
    for (size_t i = 0; i < call.operands.size(); ++i) {
      const bool has_rows = i == kIntegerX || i == kIntegerResidual;
      if (call.operands[i] && call.per_job[i] != has_rows) return false;
    }
    return call.x().rank() == 4 || call.x().shape[0] == 1;
  }

  // For one job, and without the tiles.
  IntegerProductParams ParamsOf(const Invocation& call) const {
    const TensorSpec& x = call.x();
    const std::optional<TensorSpec>& zeros = call.operands[kColumnZeros];
    const int64_t matrices = call.operands[kBytePanels]->shape[0];
    const bool convolves = x.rank() == 4;
    IntegerProductParams p{};
    p.store = StoreOf(call);
    p.down = down_, p.across = across_;
    p.matrices = DivisorOf(matrices);
    p.a_pixel = x.shape.back(), p.y_row = columns_;
    p.channels = DivisorOf(convolves ? p.a_pixel / matrices : p.a_pixel);
    p.depth = p.channels.value * taps();
    p.columns = convolves ? columns_ / matrices : columns_;
    p.rows = call.y().elements() / matrices / p.columns;
    p.a_matrix = convolves ? p.channels.value : p.rows * p.depth;
    p.y_matrix = convolves ? p.columns : p.rows * p.columns;
    for (const IntegerAxis& a : {down_, across_}) {
      p.windowed |= a.taps.value > 1 || a.stride > 1 || a.before > 0 || a.pixels != a.outputs.value;
    }
    p.a_count = x.elements() * (call.per_job[kIntegerX] ? call.jobs : 1);
    p.a_job = JobStride(call, kIntegerX), p.a_zero_job = JobStride(call, kIntegerZero);
    p.y_job = call.y().elements();
    p.b_job = JobStride(call, kBytePanels), p.sums_job = JobStride(call, kColumnSums);
    p.a_flip = x.dtype == DType::kS8 ? 0x80 : 0;
    p.has_b_zero = zeros ? 1 : 0;
    p.b_zero = ColumnOperandOf(call, kColumnZeros);
    p.b_flip = zeros && zeros->dtype == DType::kU8 ? 0x80 : 0;
    return p;
  }

  const int64_t columns_;  // Of y.
};

}  // namespace

OpPtr MakeIntegerConvOp(const IntegerAxis& down, const IntegerAxis& across, int64_t filters,
                        const IntegerEnding& ending) {
  return std::make_shared<IntegerProductOp>(down, across, filters, ending);
}

OpPtr MakeIntegerMatMulOp(int64_t columns, const IntegerEnding& ending) {
  const IntegerAxis one = IntegerAxisOf(1, 1, 1, 1, 1, 0);
  return std::make_shared<IntegerProductOp>(one, one, columns, ending);
}

}  // namespace opserve
