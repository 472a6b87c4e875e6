// The launch of a pad.

#include "kernels/common/planning.h"
#include "kernels/ops/pad/pad.h"
#include "kernels/ops/pad/params.h"
#include "kernels/rearrange/rearrange.h"

namespace opserve {
namespace {

// Whether the constant differs along the quantization axis.
bool FillsWithZeroPoints(const TensorSpec& x, const PadOptions& options) {
  const std::vector<int64_t>& zero_points = x.quantization.zero_point;
  return options.mode == PadMode::kConstant && !options.value &&
         std::adjacent_find(zero_points.begin(), zero_points.end(), std::not_equal_to()) !=
             zero_points.end();
}

struct Axis {
  int64_t x_length;  // After cropping.
  int64_t before;    // Added, so never negative.
  int64_t y_length;
  int64_t x_stride;
  bool changed;
};

// The axes, innermost first, with unchanged neighbours merged. The first is unchanged, the second
// is changed, and at least one more follows: the last includes the batch.
std::vector<Axis> MergeAxes(const TensorSpec& x, const TensorSpec& y, const PadOptions& options,
                            int64_t jobs) {
  std::vector<Axis> axes{{1, 0, 1, 1, false}};
  int64_t stride = 1;
  const auto add_unchanged = [&](int64_t length) {
    if (axes.back().changed) axes.push_back({1, 0, 1, stride, false});
    axes.back().x_length *= length;
    axes.back().y_length *= length;
  };
  for (int a = x.rank() - 1; a >= 0; --a) {
    const int64_t before = options.before[a];
    const int64_t after = options.after[a];
    if (before == 0 && after == 0) {
      add_unchanged(x.shape[a]);
    } else {
      axes.push_back({Cropped(x.shape[a], before, after), std::max<int64_t>(before, 0), y.shape[a],
                      stride, true});
    }
    stride *= x.shape[a];
  }
  if (axes.size() == 1) axes.push_back({1, 0, 1, stride, true});
  add_unchanged(jobs);
  return axes;
}

PadParams ParamsOf(const TensorSpec& x, const TensorSpec& y, const PadOptions& options,
                   int64_t jobs) {
  const std::vector<Axis> axes = MergeAxes(x, y, options, jobs);
  const int64_t block = axes[0].x_length;
  PadParams params{};
  params.count = y.elements() * jobs;
  params.x_count = x.elements() * jobs;
  for (int a = 0; a < x.rank(); ++a) {
    params.x_start += std::max<int64_t>(-options.before[a], 0) * Product(x.shape, a + 1, x.rank());
  }
  params.value = PadValueBits(x, options);
  params.row = DivisorOf(axes[1].y_length * block);
  params.x_row = axes[1].x_length * block;
  params.left = axes[1].before * block;
  params.block = DivisorOf(block);
  params.x_blocks = axes[1].x_length;
  params.before = axes[1].before;
  for (const Axis& axis : std::span(axes).subspan(2)) {
    params.outer[params.rank++] = {DivisorOf(axis.y_length), axis.x_length, axis.before,
                                   axis.x_stride};
  }
  return params;
}

const char* GpuKernel(const PadParams& params, PadMode mode, int lanes) {
  const bool constant = mode == PadMode::kConstant;
  bool aligned = params.row.value % lanes == 0 && params.left % lanes == 0 &&
                 params.x_row % lanes == 0 && params.x_start % lanes == 0 &&
                 (constant || params.block.value % lanes == 0);
  for (int a = 0; a < params.rank; ++a) aligned &= params.outer[a].x_stride % lanes == 0;
  if (aligned) return "pad_vectors";
  const int64_t border = std::max(params.left, params.row.value - params.left - params.x_row);
  const bool folds_once = constant || mode == PadMode::kEdge || border < params.x_row;
  if (params.row.value < lanes || !folds_once) return "pad_elements";
  // Sorting the vectors pays only for bytes, and only if enough of them lie within a row.
  const int64_t vectors = params.row.value / lanes;
  return lanes == 16 && vectors >= 4 && vectors < PAD_LONG_ROW ? "pad_short_rows" : "pad_rows";
}

// Where index i of a padded axis reads from, as in border.cl.
int64_t FoldedIndex(PadMode mode, int64_t i, int64_t length) {
  if (i >= 0 && i < length) return i;
  if (mode == PadMode::kConstant) return kFromFill;
  if (mode == PadMode::kEdge || length == 1) return std::clamp<int64_t>(i, 0, length - 1);
  const int64_t period =
      mode == PadMode::kWrap ? length : 2 * length - (mode == PadMode::kReflect ? 2 : 0);
  i = (i % period + period) % period;
  return i < length ? i : period - i - (mode == PadMode::kSymmetric ? 1 : 0);
}

// The axes from this one on make a cell, within which lies all that is padded.
int FirstPaddedAxis(const PadOptions& options) {
  const int rank = static_cast<int>(options.before.size());
  int first = 0;
  while (first < rank && options.before[first] == 0 && options.after[first] == 0) ++first;
  return first;
}

// Short rows cost more to find than to copy. If the cell is small, such as a pixel or a tiny plane,
// a table does better.
bool WantsTables(const TensorSpec& x, const TensorSpec& y, const PadOptions& options, bool cpu) {
  const int first = FirstPaddedAxis(options);
  const std::vector<Axis> axes = MergeAxes(x, y, options, 1);
  const int64_t size = SizeOf(x.dtype), row = axes[1].y_length * axes[0].x_length;
  const int64_t cell =
      std::max(Product(x.shape, first, x.rank()), Product(y.shape, first, x.rank()));
  return x.elements() > 0 && cell * size <= kMaxCellBytes &&
         row * size <= (cpu || size < 4 ? 160 : 32) && !FillsWithZeroPoints(x, options);
}

Rearrangement AsRearrangement(const TensorSpec& x, const TensorSpec& y, const PadOptions& options,
                              int64_t jobs) {
  const int first = FirstPaddedAxis(options);
  const int64_t x_cell = Product(x.shape, first, x.rank());
  const int64_t y_cell = Product(y.shape, first, x.rank());
  Rearrangement moves{x.dtype, {{jobs * Product(x.shape, 0, first), x_cell, y_cell}}, x_cell};
  moves.fill = PadValueBits(x, options);
  for (int a = x.rank() - 1; a >= first; --a) {
    const int64_t before = options.before[a], stride = Product(x.shape, a + 1, x.rank());
    const int64_t kept = Cropped(x.shape[a], before, options.after[a]);
    const std::vector<int64_t> inner = std::exchange(moves.y_cell, {});
    for (int64_t i = 0; i < y.shape[a]; ++i) {
      const int64_t index = FoldedIndex(options.mode, i - std::max<int64_t>(before, 0), kept);
      const int64_t start = (index - std::min<int64_t>(before, 0)) * stride;
      for (const int64_t source : inner) {
        const bool fills = index == kFromFill || source == kFromFill;
        moves.y_cell.push_back(fills ? kFromFill : start + source);
      }
    }
  }
  return moves;
}

}  // namespace

int64_t PadTableBytes(const TensorSpec& x, const TensorSpec& y, const PadOptions& options) {
  if (y.elements() == 0) return 0;
  return WantsTables(x, y, options, /*cpu=*/true) ? RearrangementTableBytes(y) : 0;
}

LaunchPlan PlanPad(const TensorSpec& x, const TensorSpec& y, const PadOptions& options,
                   int64_t jobs, const DeviceTraits& device) {
  if (WantsTables(x, y, options, IsCpu(device))) {
    return PlanRearrangement(AsRearrangement(x, y, options, jobs), device);
  }
  PadParams params = ParamsOf(x, y, options, jobs);
  ProgramBuilder program(IsCpu(device) ? "ops/pad/pad_cpu.cl" : "ops/pad/pad_gpu.cl", device,
                         GroupSize(device, Tuned(device, "pad.group", 128)),
                         std::max(params.count, params.x_count));

  program.DefineType("X", BitsType(x.dtype)).Define("MODE", static_cast<int>(options.mode));
  const int per_item =
      (IsCpu(device) ? Tuned(device, "pad.run_bytes", 128 << 10) : 16) / SizeOf(x.dtype);
  program.Define(IsCpu(device) ? "SPAN" : "N", per_item);
  LaunchPlan plan;
  if (FillsWithZeroPoints(x, options)) {
    params.run = DivisorOf(Product(y.shape, static_cast<int>(*y.quantization.axis) + 1, y.rank()));
    params.period = DivisorOf(std::ssize(y.quantization.zero_point));
    plan.launches.push_back(
        program.Call("pad_zero_points", {kX, AddTable(plan, y.quantization.zero_point), kY}, params,
                     CeilDiv(params.count, IsCpu(device) ? per_item : 1)));
    return plan;
  }
  const std::string kernel = IsCpu(device) ? "pad" : GpuKernel(params, options.mode, per_item);
  const int64_t items =
      CeilDiv(CeilDiv(params.count, per_item), kernel == "pad_short_rows" ? PAD_TURNS : 1);
  const auto crops = [](int64_t count) { return count < 0; };
  if (std::ranges::none_of(options.before, crops) && std::ranges::none_of(options.after, crops)) {
    params.ahead = LookaheadOf(device, x.bytes() * jobs, CeilDiv(items, program.group_size()));
  }
  plan.launches.push_back(program.Call(kernel, {kX, kY}, params, items));
  return plan;
}

}  // namespace opserve
