// A reduction is a chain of passes, each over one run of neighbouring reduced axes. A long run
// takes several, since an item adds only so many terms: that bounds the rounding error.
// Each pass is a launch of its own, because OpenCL 1.2 promises no order between work-groups.

#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/ops/reduce/methods.h"
#include "kernels/ops/reduce/params.h"
#include "kernels/ops/reduce/reduce.h"

namespace opserve {
namespace {

// Neighbouring axes that are all reduced, or all kept.
struct Run {
  int64_t length;
  bool reduced;
};

std::vector<Run> Merged(const std::vector<Run>& runs) {
  std::vector<Run> merged;
  for (const Run& run : runs) {
    if (run.length == 1) continue;
    if (merged.empty() || merged.back().reduced != run.reduced) merged.push_back({1, run.reduced});
    merged.back().length *= run.length;
  }
  return merged;
}

ReduceEnding EndingOf(Reduction reduction, const TensorSpec& x, const TensorSpec& y,
                      const ReduceOptions& options) {
  const int64_t terms = x.elements() / y.elements();
  const bool squares = reduction == Reduction::kSumSquare;
  ReduceEnding ending{};
  ending.divisor = reduction == Reduction::kMean ? terms : 1;
  ending.float_divisor = static_cast<float>(ending.divisor);
  ending.empty = terms == 0;
  const Rounding usual = x.quantized() ? Rounding::kNearestEven : Rounding::kTruncate;
  ending.truncate = options.rounding.value_or(usual) == Rounding::kTruncate;
  if (x.quantized() && !ending.truncate) {
    ending.x_zero_point = x.quantization.zero_point[0];
    ending.y_zero_point = y.quantization.zero_point[0];
    const long double scale = x.quantization.scale[0];
    const long double ratio = (squares ? scale * scale : scale) / y.quantization.scale[0];
    ending.rescale = ratio != 1;
    int exponent = 0;
    const long double mantissa = std::frexp(ratio / ending.divisor, &exponent);
    ending.mantissa = static_cast<uint64_t>(std::ldexp(mantissa, 64));
    ending.exponent = exponent - 64;
    ending.multiplier = static_cast<float>(std::min(ratio / ending.divisor, 0x1p60L));
  }
  if (!ending.rescale) ending.multiplier = ending.correction = 1 / ending.float_divisor;
  if (IsInteger(x.dtype) && SizeOf(x.dtype) <= 2) {
    ending.least = static_cast<float>(MinOf(x.dtype) - ending.y_zero_point);
    ending.most = static_cast<float>(static_cast<int64_t>(MaxOf(x.dtype)) - ending.y_zero_point);
  }
  // Below 2^23, the corrected quotient stays on the right side of every half. A sum that is not
  // divided is exact in a float until long after it saturates.
  ending.in_float = ending.rescale || ending.divisor == 1 ||
                    terms < (1 << 23) >> 8 * std::min(SizeOf(x.dtype), 2);
  return ending;
}

// Takes the longest reduced run off `runs`, as a pass. It leaves its index in `chosen`.
ReducePass NextPass(std::vector<Run>& runs, size_t& chosen) {
  const auto longest = std::max_element(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
    return std::pair(a.reduced, a.length) < std::pair(b.reduced, b.length);
  });
  chosen = longest - runs.begin();
  ReducePass pass{.length = longest->length};
  for (size_t i = 0; i < runs.size(); ++i) {
    if (i != chosen) (i < chosen ? pass.slabs : pass.inner) *= runs[i].length;
  }
  return pass;
}

bool AnyReduced(const std::vector<Run>& runs) {
  return std::any_of(runs.begin(), runs.end(), [](const Run& run) { return run.reduced; });
}

std::vector<Run> RunsOf(const TensorSpec& x, const TensorSpec& y, const ReduceOptions& options) {
  if (x.elements() == 0) return {{0, true}, {y.elements(), false}};
  const std::vector<bool> reduced = *ReducedAxes(x, options);
  std::vector<Run> runs;
  runs.reserve(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) runs.push_back({x.shape[axis], reduced[axis]});
  runs = Merged(runs);
  if (!AnyReduced(runs)) runs.insert(runs.begin(), {1, true});
  return runs;
}

}  // namespace

absl::StatusOr<LaunchPlan> PlanReduce(Reduction reduction, const TensorSpec& x, const TensorSpec& y,
                                      const ReduceOptions& options, int64_t jobs,
                                      const DeviceTraits& device) {
  RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
  RETURN_IF_ERROR(CheckGroupLimit(device));

  const int size = SizeOf(x.dtype);
  const bool squares = reduction == Reduction::kSumSquare;
  LaunchPlan plan;
  if (IsInteger(x.dtype) && !squares && x.elements() == y.elements() &&
      x.quantization == y.quantization) {
    // Each result is its one term.
    plan.launches.push_back(
        PlanStridedCopy({x.dtype, kX, kY, 0, 0, {{jobs * x.elements(), 1, 1}}}, device));
    return plan;
  }
  const bool sums_128 = IsInteger(x.dtype) && size > (squares ? 1 : 2);
  const int sum_size = sums_128 ? 16 : IsFloat(x.dtype) ? std::max(size, 4) : 8;
  const int lanes = sums_128 ? 1 : !IsCpu(device) ? 16 / size : size == 1 && !squares ? 16 : 8;
  ProgramBuilder program(IsCpu(device) ? "ops/reduce/reduce_cpu.cl" : "ops/reduce/reduce_gpu.cl",
                         device, GroupSize(device, ROW_MEMBERS),
                         std::max(x.elements(), y.elements()) * jobs);

  program.DefineType("X", x.dtype).Define("N", lanes);
  program.Define("SQUARE", squares).Define("SUMS_128", sums_128);

  std::vector<Run> runs = RunsOf(x, y, options);
  for (BufferRef in = kX; AnyReduced(runs);) {
    size_t chosen = 0;
    ReducePass pass = NextPass(runs, chosen);
    pass.first = plan.launches.empty();
    const int64_t slabs = pass.slabs * jobs;
    const ReduceMethod method = IsCpu(device)
                                    ? CpuMethod(pass, slabs, lanes)
                                    : GpuMethod(pass, slabs, size, lanes, program.group_size());
    runs[chosen].length = method.splits;
    runs = Merged(runs);

    const int64_t width = method.splits * pass.inner;
    const ReduceParams params{.count = slabs * pass.length * pass.inner,
                              .outputs = slabs * width,
                              .slab = pass.length * pass.inner,
                              .width = DivisorOf(width),
                              .segment = method.segment,
                              .team_log2 = method.team_log2,
                              .per_item = method.per_item,
                              .strips = DivisorOf(CeilDiv(width, COLUMN_STRIP)),
                              .last = !AnyReduced(runs),
                              .ending = EndingOf(reduction, x, y, options)};
    const BufferRef out = params.last ? kY : AddScratch(plan, params.outputs * sum_size);
    plan.launches.push_back(program.Call(method.kernel, {in, out}, params, method.items));
    in = out;
  }
  return plan;
}

}  // namespace opserve
