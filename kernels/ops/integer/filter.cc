#include "kernels/ops/integer/integer_op.h"

namespace opserve {
namespace {

class IntegerFilterOp : public IntegerOp {
 public:
  IntegerFilterOp(const IntegerAxis& down, const IntegerAxis& across, const IntegerEnding& ending)
      : IntegerOp(down, across, ending) {}

  absl::string_view name() const override { return "integer_filter"; }
  std::string Key() const override { return CommonKey(); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    const Shape& x = operands[kIntegerX]->shape;
    return std::vector{
        TensorSpec{ending_.type, {x[0], down_.outputs.value, across_.outputs.value, x[3]}}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.y().elements()) * static_cast<double>(taps())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const int64_t width = across_.taps.value;
    const bool slides = (width == 3 || width == 5) && across_.stride <= 2 && across_.dilation == 1;
    const bool staged = IsCpu(device) && slides && down_.taps.value == width &&
                        down_.stride == across_.stride && down_.dilation == 1;
    const int lanes = IsCpu(device) ? 16 : 4, rows = staged ? 7 : 1,
              pixels = staged          ? 14
                       : IsCpu(device) ? 4
                                       : 7;
    IntegerFilterParams p{};
    p.store = StoreOf(call);
    p.down = down_, p.across = across_;
    p.channels = call.x().shape[3];
    p.vectors = DivisorOf(CeilDiv(p.channels, lanes));
    p.tiles = DivisorOf(CeilDiv(across_.outputs.value, pixels));
    p.job_images = DivisorOf(call.x().shape[0]);
    p.x_job = JobStride(call, kIntegerX), p.x_zero_job = JobStride(call, kIntegerZero);
    p.x_count = call.x().elements() * (call.per_job[kIntegerX] ? call.jobs : 1);
    p.bands = DivisorOf(CeilDiv(down_.outputs.value, rows));
    const int64_t blocks = call.jobs * call.x().shape[0] * p.bands.value * p.tiles.value;
    p.units = blocks * p.vectors.value;
    p.units_per_item = 1;
    if (IsCpu(device)) {
      const int64_t share = std::min(CeilDiv(p.units, 2 * int64_t{device.compute_units}),
                                     CeilDiv(4096, int64_t{rows} * pixels));
      // Vectors that overlap, or share a line of the cache, stay with one item.
      p.units_per_item = RoundUp(share, p.channels % 64 == 0 ? 4 : p.vectors.value);
    }

    ProgramBuilder program =
        ProgramOf(staged ? "ops/integer/filter_cpu.cl" : "ops/integer/filter.cl", call, device);
    program.Define("ROWS", rows);
    program.DefineType("X", call.x().dtype).Define("LANES", lanes).Define("PIXELS", pixels);
    program.Define("TAPS", slides ? width : 0).Define("STRIDE", slides ? across_.stride : 0);
    program.Define("WHOLE", IsCpu(device) ? p.channels >= lanes : p.channels % lanes == 0);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("integer_filter", BuffersOf(call), p, CeilDiv(p.units, p.units_per_item)));
    return plan;
  }
};

}  // namespace

OpPtr MakeIntegerFilterOp(const IntegerAxis& down, const IntegerAxis& across,
                          const IntegerEnding& ending) {
  return std::make_shared<IntegerFilterOp>(down, across, ending);
}

}  // namespace opserve
