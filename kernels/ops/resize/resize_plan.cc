// The weights, the tiles and the launches of a resize.

#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/ops/resize/params.h"
#include "kernels/ops/resize/resize.h"

namespace opserve {
namespace {

// The weights of one output: a triangle about its centre, which with `antialias` widens as the
// picture shrinks. Coordinates are of the type Real, as in PyTorch. Gives the first input's index.
template <class Real>
int64_t Weigh(int64_t output, Real scale, int64_t x_length, bool antialias,
              std::vector<Real>& weights) {
  const Real centre = scale * (static_cast<Real>(output) + Real{0.5});
  if (!antialias) {
    const Real source = std::max(centre - Real{0.5}, Real{0});
    const int64_t first = std::min(static_cast<int64_t>(source), x_length - 1);
    const Real fraction = first == x_length - 1 ? 0 : source - static_cast<Real>(first);
    weights = fraction == 0 ? std::vector<Real>{1} : std::vector<Real>{1 - fraction, fraction};
    return first;
  }
  const Real radius = std::max(scale, Real{1});
  auto first = std::clamp<int64_t>(std::llround(centre - radius), 0, x_length - 1);
  auto end = std::clamp<int64_t>(std::llround(centre + radius), first + 1, x_length);
  const auto triangle = [&](int64_t i) {
    return static_cast<Real>(
        std::max(0.0, 1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius));
  };
  // An input with no weight is not read, since an infinity there would give NaN.
  while (end - first > 1 && triangle(first) == 0) ++first;
  while (end - first > 1 && triangle(end - 1) == 0) --end;
  weights.clear();
  double total = 0;
  for (int64_t i = first; i < end; ++i) total += weights.emplace_back(triangle(i));
  for (Real& weight : weights) weight = static_cast<Real>(weight / total);
  return first;
}

int64_t TapsOf(int64_t x_length, int64_t y_length, bool antialias) {
  return antialias ? 2 * CeilDiv(x_length, y_length) + 2 : 2;
}

// So many outputs of a pass, or `most`, take a CPU about a millisecond. A launch can pause for
// other callers only between its items.
int64_t BriefRun(const ResizeParams& pass, int64_t most) {
  return std::clamp<int64_t>((1 << 21) / pass.taps, 64, most);
}

struct ResizeTables {
  std::vector<int64_t> spans;
  BufferRef spans_buffer, weights_buffer;
};

// Adds the two tables of a pass, and sets its `taps`.
template <class Real, class Weight = Real>
ResizeTables AddTables(bool antialias, ResizeParams& params, LaunchPlan& plan) {
  const int64_t y_length = params.y_length.value;
  const Real scale = static_cast<Real>(params.x_length) / static_cast<Real>(y_length);
  params.taps = TapsOf(params.x_length, y_length, antialias);
  std::vector<int64_t> spans;
  std::vector<Weight> table(y_length * params.taps);
  std::vector<Real> weights;
  for (int64_t output = 0; output < y_length; ++output) {
    spans.push_back(Weigh(output, scale, params.x_length, antialias, weights));
    spans.push_back(std::min(std::ssize(weights), params.taps));
    std::copy_n(weights.begin(), spans.back(), &table[output * params.taps]);
  }
  const BufferRef first = AddTable(plan, spans);
  return {std::move(spans), first, AddTable(plan, table)};
}

// Cuts a row into even strips with at most so many outputs and inputs, if one pixel fits.
bool CutIntoStrips(std::span<const int64_t> spans, int64_t outputs, int64_t inputs,
                   ResizeTileParams& p) {
  const int64_t pixel = p.across.inner.value, width = p.across.y_length.value;
  for (int64_t most = outputs / pixel; most > 0; most = p.pixels * 3 / 4) {
    p.strips = DivisorOf(CeilDiv(width, most));
    p.pixels = CeilDiv(width, p.strips.value);
    int64_t reach = 0;
    for (int64_t i = 0; i < width; ++i) {
      reach = std::max(reach, spans[2 * i] + spans[2 * i + 1] - spans[2 * (i - i % p.pixels)]);
    }
    p.outputs = DivisorOf(p.pixels * pixel), p.inputs = DivisorOf(reach * pixel);
    if (p.inputs.value <= inputs) return true;
  }
  return false;
}

bool TileResizeForCpu(std::span<const int64_t> spans, const DeviceTraits& device,
                      ResizeTileParams& p) {
  const int64_t outputs = std::min<int64_t>(LINE_OUTPUTS, LINE_WEIGHTS / p.across.taps / 16 * 16);
  const int64_t inputs = BriefRun(p.down, LINE_INPUTS);
  if (!CutIntoStrips(spans, outputs, inputs, p)) return false;
  const int64_t fitting =
      std::min(std::min<int64_t>(outputs, 256) / p.outputs.value, inputs / p.inputs.value);
  p.line_rows = p.strips.value > 1 ? 1 : std::clamp<int64_t>(fitting, 1, p.rows);
  // Laying out a line takes as long as resizing some dozens.
  const int64_t even = CeilDiv(p.rows, CeilDiv(2 * int64_t{device.compute_units}, p.strips.value));
  const int64_t cheap = std::max<int64_t>(2048 * p.line_rows / p.down.taps, 1);
  p.tile_rows = RoundUp(CeilDiv(p.rows, CeilDiv(p.rows, std::min(even, cheap))), 4 * p.line_rows);
  return true;
}

// Whether resize_pixels pays. A CPU takes as long to find a pixel as to blend some dozen channels.
// With antialiasing it reads each input about four times, and two passes are faster once a side
// shrinks more than fourfold.
bool SuitsPixels(const ResizeTileParams& p, const DeviceTraits& device) {
  const int64_t channels = p.across.inner.value, taps = std::max(p.down.taps, p.across.taps);
  return IsCpu(device) ? channels >= 48 && taps == 2
                       : channels >= int64_t{PIXEL_STEPS} * PIXEL_TEAM && taps <= 10;
}

bool TileResizeForGpu(std::span<const int64_t> spans, int size, ResizeTileParams& p) {
  const int number_size = std::max(size, 4), side = TILE_SIDE(size);
  const int64_t room = TILE_INPUT_BYTES / number_size;
  if (p.down.taps >> (32 - PLACE_BITS) != 0 ||
      !CutIntoStrips(spans, std::max<int64_t>(512, p.across.inner.value), room / BLOCK_ROWS, p)) {
    return false;
  }
  p.sides = DivisorOf(CeilDiv(p.inputs.value, side));
  const int64_t rows = std::min({room / (p.sides.value * side), CeilDiv(16384, p.outputs.value),
                                 int64_t{TILE_ROWS} * 4 / number_size});
  p.tile_rows = std::max<int64_t>(rows / BLOCK_ROWS, 1) * BLOCK_ROWS;
  return true;
}

}  // namespace

double ResizeArithmetic(const TensorSpec& x, const ResizeOptions& options) {
  const Picture in = *PictureOf(x.shape, options.layout);
  const auto pass = [&](int64_t width, int64_t x_length, int64_t y_length) {
    return static_cast<double>(width * TapsOf(x_length, y_length, options.antialias));
  };
  return static_cast<double>(in.batch * in.channels * options.size[0]) *
         (pass(in.width, in.height, options.size[0]) +
          pass(options.size[1], in.width, options.size[1]));
}

int64_t ResizeTableBytes(const TensorSpec& x, const ResizeOptions& options) {
  const Picture in = *PictureOf(x.shape, options.layout);
  const auto pass = [&](int64_t x_length, int64_t y_length) {
    constexpr int64_t kSpan = 2 * sizeof(int64_t);
    const int64_t weight = x.dtype == DType::kF64 ? 8 : 4;
    return y_length * (kSpan + weight * TapsOf(x_length, y_length, options.antialias));
  };
  return pass(in.height, options.size[0]) + pass(in.width, options.size[1]);
}

absl::StatusOr<LaunchPlan> PlanResize(const TensorSpec& x, const ResizeOptions& options,
                                      int64_t jobs, const DeviceTraits& device) {
  RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
  ASSIGN_OR_RETURN(const Picture in, PictureOf(x.shape, options.layout));
  const int64_t pixel = options.layout == Layout::kNhwc ? in.channels : 1;
  const int64_t rows = jobs * in.batch * in.channels * options.size[0];
  ResizeParams height{
      rows * in.width, in.height, DivisorOf(options.size[0]), DivisorOf(in.width * pixel), 0, 0};
  ResizeParams width{rows * options.size[1], in.width, DivisorOf(options.size[1]),
                     DivisorOf(pixel),       0,        0};

  ProgramBuilder program(IsCpu(device) ? "ops/resize/resize_cpu.cl" : "ops/resize/resize_gpu.cl",
                         device, GroupSize(device, 128),
                         std::max({x.elements() * jobs, height.count, width.count}));
  program.DefineType("X", x.dtype);
  if (IsCpu(device)) program.DefineLanes(device, x.dtype);
  LaunchPlan plan;
  const bool f64 = x.dtype == DType::kF64;
  // Coordinates in f32 would put a large u16 picture off by many levels.
  const auto add_tables = f64                      ? AddTables<double>
                          : x.dtype == DType::kU16 ? AddTables<double, float>
                                                   : AddTables<float>;
  const ResizeTables down = add_tables(options.antialias, height, plan);
  const ResizeTables across = add_tables(options.antialias, width, plan);

  const std::vector buffers{
      kX, down.spans_buffer, down.weights_buffer, across.spans_buffer, across.weights_buffer, kY};
  ResizeTileParams p{};
  p.down = height, p.across = width;
  p.rows = rows / pixel, p.x_count = x.elements() * jobs;
  const bool direct = SuitsPixels(p, device);
  // Where a GPU's tile fits, it is mostly the faster.
  if (IsCpu(device) ? !direct && TileResizeForCpu(across.spans, device, p)
                    : TileResizeForGpu(across.spans, SizeOf(x.dtype), p)) {
    const int64_t tiles = p.strips.value * CeilDiv(p.rows, p.tile_rows);
    // Unless it skips rows.
    if (options.antialias || in.height <= 2 * options.size[0])
      p.ahead = LookaheadOf(device, x.bytes() * jobs, tiles);
    plan.launches.push_back(program.Call("resize", buffers, p, tiles * program.group_size()));
    return plan;
  }
  if (direct) {
    const int64_t pixels = p.rows * options.size[1];
    constexpr int64_t kItemElements = 32768;
    p.pixels = CeilDiv(kItemElements, pixel);
    p.parts = DivisorOf(options.antialias ? CeilDiv(pixel, int64_t{PIXEL_STEPS} * PIXEL_TEAM) : 1);
    const int64_t items =
        IsCpu(device) ? CeilDiv(pixels, p.pixels) : pixels * p.parts.value * PIXEL_TEAM;
    plan.launches.push_back(program.Call("resize_pixels", buffers, p, items));
    return plan;
  }
  const BufferRef mid = AddScratch(plan, height.count * (f64 ? 8 : 4));
  for (ResizeParams* pass : {&p.down, &p.across})
    pass->run = IsCpu(device) ? BriefRun(*pass, 2048) : 1;
  plan.launches = {
      program.Call("resize_height", {kX, down.spans_buffer, down.weights_buffer, mid}, p,
                   CeilDiv(height.count, p.down.run)),
      program.Call("resize_width", {mid, across.spans_buffer, across.weights_buffer, kY}, p,
                   CeilDiv(width.count, p.across.run))};
  return plan;
}

}  // namespace opserve
