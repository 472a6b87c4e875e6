#include "kernels/ops/convert/convert.h"

#include <bit>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/ops/convert/params.h"

namespace opserve {
namespace {

bool IsPlainInteger(const TensorSpec& spec) { return IsInteger(spec.dtype) && !spec.quantized(); }

std::string Kind(const TensorSpec& spec) {
  return absl::StrCat(spec.quantized() ? "quantized " : "", Name(spec.dtype));
}

// Sets the range of x that fits y after the shift.
void SetIntegerRange(DType x, DType y, const ConvertOptions& options, ConvertParams& params) {
  params.least = MinOf(x);
  params.most = static_cast<int64_t>(MaxOf(x));
  if (options.overflow == Overflow::kWrap || !IsInteger(y)) return;
  const int64_t left_shift = SizeOf(y) > SizeOf(x) ? options.shift : 0;
  params.least = std::max(MinOf(x), MinOf(y) >> left_shift);
  params.most = static_cast<int64_t>(std::min(MaxOf(x), MaxOf(y) >> left_shift));
}

// Adds the table that look_up() in quantize.cl reads. Runs shorter than a vector are written out.
BufferRef AddChannelTable(const TensorSpec& spec, int lanes, LaunchPlan& plan, ChannelMap& map) {
  const Quantization& q = spec.quantization;
  if (!q.per_axis()) return kNoBuffer;
  const int64_t run = Product(spec.shape, static_cast<int>(*q.axis) + 1, spec.rank());
  const int64_t repeats = run < lanes ? run : 1;
  const int64_t period = std::ssize(q.scale) * repeats;
  std::vector<int32_t> table(2 * (period + lanes));
  for (int64_t i = 0; i < period + lanes; ++i) {
    const int64_t channel = i % period / repeats;
    table[i] = std::bit_cast<int32_t>(q.scale[channel]);
    table[period + lanes + i] = static_cast<int32_t>(q.zero_point[channel]);
  }
  map = {DivisorOf(run / repeats), DivisorOf(period)};
  return AddTable(plan, table);
}

int QuantizationMode(const TensorSpec& spec) {
  return spec.quantization.per_axis() ? 2 : spec.quantized() ? 1 : 0;
}

}  // namespace

absl::StatusOr<TensorSpec> ConvertOutput(const TensorSpec& x, const ConvertOptions& options) {
  if (!options.y_dtype) return Invalid("y_dtype is required");
  ASSIGN_OR_RETURN(TensorSpec y,
                   CheckSpec("y", {*options.y_dtype,
                                   x.shape,
                                   {options.y_scale, options.y_zero_point, options.y_axis}}));
  const auto misplaced = [&](absl::string_view setting, absl::string_view place) {
    return Invalid(setting, " applies only ", place, ", not from ", Kind(x), " to ", Kind(y));
  };
  if (!IsPlainInteger(x) || !IsPlainInteger(y)) {
    if (options.overflow == Overflow::kWrap) {
      return misplaced("overflow wrap", "between plain integers");
    }
    if (options.shift != 0) return misplaced("shift", "between plain integers");
  }
  const int bits = 8 * std::max(SizeOf(x.dtype), SizeOf(y.dtype));
  if (options.shift < 0 || options.shift >= bits) {
    return Invalid("shift is ", options.shift, "; from ", Kind(x), " to ", Kind(y),
                   " it must be 0 to ", bits - 1);
  }
  if (options.rounding == Rounding::kNearestEven &&
      !((IsFloat(x.dtype) || x.quantized()) && IsPlainInteger(y))) {
    return misplaced("rounding nearest_even", "from a float to a plain integer");
  }
  return y;
}

absl::StatusOr<LaunchPlan> PlanConvert(const TensorSpec& x, const TensorSpec& y,
                                       const ConvertOptions& options, int64_t jobs,
                                       const DeviceTraits& device) {
  // A float that keeps its type is only moved, so that a NaN keeps its bits.
  const bool copy = x.dtype == y.dtype && IsFloat(x.dtype);
  const DType from = copy ? BitsType(x.dtype) : x.dtype;
  const DType to = copy ? from : y.dtype;
  RETURN_IF_ERROR(CheckArithmetic(from, device));
  RETURN_IF_ERROR(CheckArithmetic(to, device));

  // On a GPU, the wider side moves 16 bytes at a time.
  const int wider = std::max(SizeOf(from), SizeOf(to));
  const int lanes =
      IsCpu(device) ? (wider <= 4 && std::min(SizeOf(from), SizeOf(to)) <= 2 ? 16 : 8) : 16 / wider;
  const bool narrows = SizeOf(from) > SizeOf(to);
  int steps = Tuned(device, absl::StrCat("convert.steps.", SizeOf(from), "b", SizeOf(to), "b"),
                    narrows ? 4 : 1);
  if (narrows && y.quantization.per_axis()) steps = 8;  // They share the look-up of a scale.
  if (IsCpu(device)) steps = Tuned(device, "convert.run", 32768) / lanes;

  LaunchPlan plan;
  ConvertParams params{};
  params.count = x.elements() * jobs;
  params.nearest = options.rounding == Rounding::kNearestEven;
  params.shift = options.shift;
  params.wrap = options.overflow == Overflow::kWrap;
  if (!IsFloat(from)) SetIntegerRange(from, to, options, params);
  if (x.quantized()) {
    params.x_scale = x.quantization.scale[0];
    params.x_zero_point = x.quantization.zero_point[0];
  }
  if (y.quantized()) {
    params.y_scale = y.quantization.scale[0];
    params.y_zero_point = y.quantization.zero_point[0];
  }
  const BufferRef x_table = AddChannelTable(x, lanes, plan, params.x_channels);
  const BufferRef y_table = AddChannelTable(y, lanes, plan, params.y_channels);

  ProgramBuilder program("ops/convert/convert.cl", device,
                         GroupSize(device, Tuned(device, "convert.group", 128)), params.count);

  program.DefineType("X", from).DefineType("Y", to).Define("N", lanes).Define("STEPS", steps);
  program.Define("X_QUANTIZED", QuantizationMode(x)).Define("Y_QUANTIZED", QuantizationMode(y));
  const int64_t items = CeilDiv(params.count, int64_t{lanes} * steps);
  if (SizeOf(from) < SizeOf(to)) {  // The others have enough loads in flight.
    params.ahead =
        LookaheadOf(device, params.count * SizeOf(from), CeilDiv(items, program.group_size()));
  }
  plan.launches.push_back(program.Call("convert", {kX, kY, x_table, y_table}, params, items));
  return plan;
}

}  // namespace opserve
