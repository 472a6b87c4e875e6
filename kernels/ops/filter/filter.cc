#include "kernels/ops/filter/filter.h"

#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/product/errands.h"

namespace opserve {
namespace {

class FilterOp : public ModelOp {
 public:
  explicit FilterOp(const FilterWindow& window) : window_(window) {}

  const FilterWindow& window() const { return window_; }

  absl::string_view name() const override { return "filter"; }
  std::string Key() const override { return KeyOf(std::as_bytes(std::span(&window_, 1))); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{TensorSpec{operands[0]->dtype,
                                  {operands[0]->shape[0], window_.down.y_length.value,
                                   window_.across.y_length.value, window_.channels}}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.y().elements()) * window_.down.taps * window_.across.taps};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    FilterParams p{};
    p.window = window_;
    p.pixels = call.jobs * call.y().elements() / window_.channels;
    // A window may start in the border, and a tile may end past the image.
    const int64_t reach = (window_.down.before + int64_t{1}) *
                          (int64_t{window_.across.x_length} + window_.across.before + 32);
    const int64_t largest = std::max({call.jobs * call.x().elements(),
                                      call.jobs * call.y().elements(), reach * window_.channels});
    if (IsCpu(device)) ShareOutPixels(device.compute_units, p);
    LaunchPlan plan;
    if (RunsErrands(call.x().dtype, device)) {
      plan.launches.push_back(PlanFilterErrand(p, largest, device));
      return plan;
    }
    ProgramBuilder program(IsCpu(device) ? "ops/filter/filter_cpu.cl" : "ops/filter/filter_gpu.cl",
                           device, GroupSize(device, Tuned(device, "filter.group", 128)), largest);
    program.DefineType("X", call.x().dtype);
    if (!IsCpu(device)) ShareOutTiles(call, device, program, p);
    plan.launches.push_back(program.Call("filter", {kX, InputAt(1), InputAt(2), kY}, p, p.items));
    return plan;
  }

 private:
  void ShareOutPixels(int cores, FilterParams& p) const {
    const int64_t even = CeilDiv(p.pixels, 4 * int64_t{cores});
    p.per_item = RoundUp(std::min(even, CeilDiv(1 << 16, window_.channels)), FILTER_PIXELS);
    p.items = CeilDiv(p.pixels, p.per_item);
  }

  // The sums, the weights and the loads in flight must fit the registers.
  void ShareOutTiles(const Invocation& call, const DeviceTraits& device, ProgramBuilder& program,
                     FilterParams& p) const {
    const FilterAxis &down = window_.down, &across = window_.across;
    const uint32_t taps = std::max(down.taps, across.taps);
    const bool strides = down.stride > 1 || across.stride > 1;
    const int64_t size = SizeOf(call.x().dtype);
    const int lanes = taps > 3 || (size == 4 && !strides) ? 2 : 4;
    const int rows = strides || taps > 5 ? 4 : 7, columns = strides || lanes == 4 ? 2 : 4;
    program.Define("LANES", lanes).Define("ROWS", rows).Define("COLUMNS", columns);
    program.Define("DOWN_TAPS", down.taps).Define("DOWN_STRIDE", down.stride);
    program.Define("TAPS", across.taps).Define("STRIDE", across.stride);
    program.Define("FUNCTION", window_.activation.function);
    program.Define("RESCALES", window_.activation.rescales);
    if (taps <= 5 && size == 2) program.LimitRegisters(168);
    p.vectors = DivisorOf(window_.channels / lanes);
    p.column_tiles = DivisorOf(CeilDiv(across.y_length.value, columns));
    p.row_tiles = DivisorOf(CeilDiv(down.y_length.value, rows));
    p.items =
        call.jobs * call.x().shape[0] * p.row_tiles.value * p.column_tiles.value * p.vectors.value;
    if (strides) return;
    p.ahead =
        LookaheadOf(device, call.jobs * call.x().bytes(), CeilDiv(p.items, program.group_size()));
  }

  const FilterWindow window_;
};

}  // namespace

OpPtr MakeFilterOp(const FilterWindow& window) { return std::make_shared<FilterOp>(window); }

bool SuitsFilter(DType type, const FilterWindow& window) {
  const auto [y_length, x_length, taps, stride, before] = window.across;
  constexpr uint32_t kFarthest = 64;
  return IsFloat(type) && type != DType::kF64 && window.channels >= FILTER_CPU_LANES &&
         window.channels % FILTER_GPU_LANES == 0 && window.down.taps <= 7 &&
         window.down.stride <= 2 && std::max(window.down.before, before) <= kFarthest &&
         (((taps == 3 || taps == 5) && stride <= 2) || (taps == 7 && stride == 1));
}

const FilterWindow* WindowOfFilter(const Op& op) {
  const auto* filter = dynamic_cast<const FilterOp*>(&op);
  return filter == nullptr ? nullptr : &filter->window();
}

}  // namespace opserve
