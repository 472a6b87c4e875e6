#include "kernels/ops/filter/filter.h"

#include "kernels/common/planning.h"
#include "kernels/model_op.h"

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
    // A window may start in the border, and a tile may end past the row.
    const int64_t reach = int64_t{window_.across.before} + 4 * int64_t{FILTER_PIXELS};
    ProgramBuilder program(IsCpu(device) ? "ops/filter/filter_cpu.cl" : "ops/filter/filter_gpu.cl",
                           device, GroupSize(device, Tuned(device, "filter.group", 128)),
                           std::max({call.jobs * call.x().elements(),
                                     call.jobs * call.y().elements(), reach * window_.channels}));
    program.DefineType("X", call.x().dtype);
    if (IsCpu(device)) {
      ShareOutPixels(device.compute_units, p);
    } else {
      ShareOutTiles(p);
      program.Define("TAPS", window_.across.taps).Define("STRIDE", window_.across.stride);
      program.Define("FUNCTION", window_.activation.function);
    }
    LaunchPlan plan;
    plan.launches.push_back(program.Call("filter", {kX, InputAt(1), InputAt(2), kY}, p, p.items));
    return plan;
  }

 private:
  void ShareOutPixels(int cores, FilterParams& p) const {
    const int64_t even = CeilDiv(p.pixels, 4 * int64_t{cores});
    p.per_item = RoundUp(std::min(even, CeilDiv(1 << 16, window_.channels)), FILTER_PIXELS);
    p.items = CeilDiv(p.pixels, p.per_item);
  }

  void ShareOutTiles(FilterParams& p) const {
    const int64_t vectors = window_.channels / FILTER_GPU_LANES;
    int64_t block = std::min<int64_t>(vectors, 16);
    while (vectors % block != 0) --block;
    if (block < 8) block = vectors;  // Smaller ones would split the cache's lines.
    const int64_t width = window_.across.y_length.value;
    p.block = DivisorOf(block);
    p.blocks = DivisorOf(vectors / block);
    p.tiles = DivisorOf(CeilDiv(width, FILTER_PIXELS));
    p.items = p.pixels / width * p.tiles.value * vectors;
  }

  const FilterWindow window_;
};

}  // namespace

OpPtr MakeFilterOp(const FilterWindow& window) { return std::make_shared<FilterOp>(window); }

bool SuitsFilter(DType type, const FilterWindow& window) {
  const auto [y_length, x_length, taps, stride, before] = window.across;
  constexpr uint32_t kFarthest = 64;
  return IsFloat(type) && type != DType::kF64 && window.channels >= FILTER_CPU_LANES &&
         window.channels % FILTER_GPU_LANES == 0 &&
         std::max({window.down.taps, window.down.stride, window.down.before, before}) <=
             kFarthest &&
         (((taps == 3 || taps == 5) && stride <= 2) || (taps == 7 && stride == 1));
}

const FilterWindow* WindowOfFilter(const Op& op) {
  const auto* filter = dynamic_cast<const FilterOp*>(&op);
  return filter == nullptr ? nullptr : &filter->window();
}

}  // namespace opserve
