#include "kernels/ops/pad/pad.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/ops/pad/params.h"

namespace opserve {
namespace {

// More than any tensor has elements, and few enough that sums cannot overflow.
constexpr int64_t kMaxCount = int64_t{1} << 60;

int64_t Cropped(int64_t length, int64_t before, int64_t after) {
  return length + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
}

absl::StatusOr<int64_t> PaddedLength(const TensorSpec& x, const PadOptions& options, int axis) {
  const int64_t before = options.before[axis];
  const int64_t after = options.after[axis];
  const auto refuse = [&](absl::string_view problem) {
    return Invalid("before ", before, " and after ", after, " on axis ", axis, " of x ",
                   ToString(x.shape), " ", problem);
  };
  if (std::max(before, after) > kMaxCount) return refuse("make y too large: its size overflows");
  if (std::min(before, after) < -kMaxCount || Cropped(x.shape[axis], before, after) < 0) {
    return refuse("crop more than there is");
  }
  const int64_t length = x.shape[axis] + before + after;
  if (options.mode != PadMode::kConstant && Cropped(x.shape[axis], before, after) == 0 &&
      length > 0) {
    return refuse(
        absl::StrCat("pad an empty axis, which needs mode constant, not ", Name(options.mode)));
  }
  if (x.quantization.axis == axis && (before != 0 || after != 0)) {
    return refuse("change the quantization axis (x_axis), which must keep its length");
  }
  return length;
}

absl::Status CheckValue(const TensorSpec& x, const PadOptions& options) {
  if (!options.value) return absl::OkStatus();
  const absl::StatusOr<uint64_t> bits = EncodeScalar(*options.value, x.dtype);
  if (!bits.ok()) return Invalid("value ", bits.status().message());
  if (options.mode == PadMode::kConstant || *bits == PadValueBits(x, {})) return absl::OkStatus();
  return Invalid("value applies only to mode constant, not ", Name(options.mode));
}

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
  return params.row.value >= lanes && folds_once ? "pad_rows" : "pad_elements";
}

}  // namespace

uint64_t PadValueBits(const TensorSpec& x, const PadOptions& options) {
  return *EncodeScalar(options.value.value_or(x.quantization.ZeroPointAt(0)), x.dtype);
}

absl::StatusOr<TensorSpec> PadOutput(const TensorSpec& x, const PadOptions& options) {
  const std::string meaning = absl::StrCat("one for each axis of x ", ToString(x.shape));
  RETURN_IF_ERROR(CheckList("before", options.before, x.shape.size(), INT64_MIN, meaning));
  RETURN_IF_ERROR(CheckList("after", options.after, x.shape.size(), INT64_MIN, meaning));
  RETURN_IF_ERROR(CheckValue(x, options));
  TensorSpec y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    ASSIGN_OR_RETURN(y.shape[axis], PaddedLength(x, options, axis));
  }
  if (const Quantization asked{options.y_scale, options.y_zero_point, options.y_axis};
      asked != Quantization{}) {
    ASSIGN_OR_RETURN(const TensorSpec requantized, CheckSpec("y", {y.dtype, y.shape, asked}));
    if (requantized != y) {
      return Invalid("y_scale and y_zero_point ask for ", ToString(requantized), " from x ",
                     ToString(x), "; pad keeps the quantization, and convert changes it");
    }
  }
  return CheckSpec("y", y);
}

LaunchPlan PlanPad(const TensorSpec& x, const TensorSpec& y, const PadOptions& options,
                   int64_t jobs, const DeviceTraits& device) {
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
  const int64_t items = CeilDiv(params.count, per_item);
  const auto crops = [](int64_t count) { return count < 0; };
  if (std::ranges::none_of(options.before, crops) && std::ranges::none_of(options.after, crops)) {
    params.ahead = LookaheadOf(device, x.bytes() * jobs, CeilDiv(items, program.group_size()));
  }
  plan.launches.push_back(program.Call(
      IsCpu(device) ? "pad" : GpuKernel(params, options.mode, per_item), {kX, kY}, params, items));
  return plan;
}

}  // namespace opserve
