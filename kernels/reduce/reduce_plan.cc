// A reduction is a chain of passes, each over one run of neighbouring reduced axes. A long run
// takes several, since an item adds only so many terms: that bounds the rounding error.

#include <bit>
#include <cmath>
#include <numeric>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/reduce/params.h"
#include "kernels/reduce/reduce.h"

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

// One job's share of a pass: [slabs, length, inner], summed over `length`.
struct Pass {
  int64_t slabs = 1;
  int64_t length = 1;
  int64_t inner = 1;
  bool first = true;  // It reads x, not the sums of an earlier pass.
};

// How a kernel goes about a pass.
struct Method {
  const char* kernel;
  int64_t splits = 1;
  int64_t segment = 0;
  int team_log2 = 0;
  int64_t per_item = 1;
  int64_t items = 0;  // For the whole batch.
};

Method GpuMethod(const Pass& pass, int64_t slabs, int size, int lanes, int group) {
  const int64_t slab = pass.length * pass.inner;
  const bool vectors = pass.first && lanes > 1 && slab % lanes == 0;
  const bool aligned = vectors && (pass.inner == 1 || pass.inner % lanes == 0);
  if (pass.first && !aligned && pass.length > 1 && pass.length <= 100 && slab * size <= 512) {
    const int64_t fitting = SLAB_TILE_BYTES / (slab * size) / 16 * 16;
    const int64_t per_group =
        std::min(fitting, RoundUp(std::max(4096 / slab, group / pass.inner), 16));
    return {.kernel = "reduce_slabs",
            .segment = pass.length,
            .per_item = per_group,
            .items = CeilDiv(slabs, per_group) * group};
  }
  if (pass.inner == 1 && pass.length > 1) {
    const int64_t step = vectors ? lanes : 1;
    const auto team =
        std::min<int64_t>(group, static_cast<int64_t>(std::bit_ceil<uint64_t>(CeilDiv(
                                     pass.length, (pass.length <= 16 * step ? 4 : 8) * step))));
    const int64_t splits = CeilDiv(pass.length, team * step * 32);
    const int64_t segment = RoundUp(CeilDiv(pass.length, splits), team * step);
    return {.kernel = vectors      ? "reduce_row_vectors"
                      : pass.first ? "reduce_rows"
                                   : "combine_rows",
            .splits = CeilDiv(pass.length, segment),
            .segment = segment,
            .team_log2 = std::countr_zero<uint64_t>(team),
            .items = slabs * CeilDiv(pass.length, segment) * team};
  }
  // Teams and splits grow until one job alone fills a large GPU, and no chain is too long.
  constexpr int64_t kEnoughItems = 200'000;
  const int64_t columns = CeilDiv(pass.slabs * pass.inner, aligned ? lanes : 1);
  int64_t team = 1;
  while (team < std::min(group / 8, 32) && pass.length > 8 * team &&
         (columns * team < kEnoughItems || pass.length > 64 * team)) {
    team *= 2;
  }
  const int64_t chain = pass.length <= 64 * team || columns * team >= kEnoughItems ? 64 : 32;
  int64_t splits = std::max<int64_t>(1, CeilDiv(pass.length, team * chain));
  // Several rows side by side can make whole vectors where one does not.
  if (vectors && pass.length >= 16 * team)
    splits = RoundUp(splits, lanes / std::gcd(pass.inner, lanes));
  const int64_t width = splits * pass.inner;
  const bool whole = vectors && width % lanes == 0;
  return {.kernel = whole        ? "reduce_column_vectors"
                    : pass.first ? "reduce_columns"
                                 : "combine_columns",
          .splits = splits,
          .team_log2 = std::countr_zero<uint64_t>(team),
          .items = slabs * width / (whole ? lanes : 1) * team};
}

// Where nothing is reduced, the batch is one flat list: whole vectors, and then the rest.
void AddElementwise(const ProgramBuilder& program, ReduceParams params, int lanes,
                    LaunchPlan& plan) {
  const int64_t count = params.count;
  params.slab = params.outputs = count / lanes * lanes;
  params.width = DivisorOf(params.slab);
  if (count >= lanes)
    plan.launches.push_back(program.Call("reduce_column_vectors", {kX, kY}, params, count / lanes));
  params.segment = params.outputs;
  params.slab = params.outputs = count;
  params.width = DivisorOf(count);
  if (count % lanes > 0)
    plan.launches.push_back(program.Call("reduce_columns", {kX, kY}, params, count % lanes));
}

Method CpuMethod(const Pass& pass, int64_t slabs) {
  constexpr int64_t kItemElements = 32768;
  if (pass.first && pass.inner == 1 && pass.length > 1) {
    const int64_t segment = std::min<int64_t>(pass.length, 2048);
    const int64_t splits = CeilDiv(pass.length, segment);
    const int64_t per_item = RoundUp(kItemElements / segment, 8);
    return {.kernel = "reduce_rows",
            .splits = splits,
            .segment = segment,
            .per_item = per_item,
            .items = CeilDiv(slabs * splits, per_item)};
  }
  const int64_t chain = !pass.first ? 32 : pass.length <= 128 ? 128 : 64;
  const int64_t splits = std::max<int64_t>(1, CeilDiv(pass.length, chain));
  const int64_t width = splits * pass.inner;
  if (!pass.first) {
    return {"combine", splits, 0, 0, /*per_item=*/1024, CeilDiv(slabs * width, 1024)};
  }
  const int64_t per_item = CeilDiv(kItemElements, std::max(pass.length * pass.inner, width));
  return {.kernel = "reduce_columns",
          .splits = splits,
          .per_item = per_item,
          .items = CeilDiv(slabs, per_item) * CeilDiv(width, COLUMN_STRIP)};
}

ReduceEnding EndingOf(Reduction reduction, const TensorSpec& x, const TensorSpec& y,
                      const ReduceOptions& options, const DeviceTraits& device) {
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
  // Below 2^23, a correctly rounded quotient stays on the right side of every half. A sum that is
  // not divided is exact in a float until long after it saturates.
  const bool exact = ending.divisor == 1 ||
                     (device.exact_divide && terms < (1 << 23) >> 8 * std::min(SizeOf(x.dtype), 2));
  ending.in_float = ending.rescale || exact;
  return ending;
}

// Takes the longest reduced run off `runs`, as a pass. It leaves its index in `chosen`.
Pass NextPass(std::vector<Run>& runs, size_t& chosen) {
  const auto longest = std::max_element(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
    return std::pair(a.reduced, a.length) < std::pair(b.reduced, b.length);
  });
  chosen = longest - runs.begin();
  Pass pass{.length = longest->length};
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
  const int size = SizeOf(x.dtype);
  const bool squares = reduction == Reduction::kSumSquare;
  const bool sums_128 = IsInteger(x.dtype) && size > (squares ? 1 : 2);
  const int sum_size = sums_128 ? 16 : IsFloat(x.dtype) ? std::max(size, 4) : 8;
  const int lanes = sums_128 ? 1 : IsCpu(device) ? 8 : 16 / size;
  // The group size shapes the tree, so it is never tuned.
  ProgramBuilder program(IsCpu(device) ? "reduce/reduce_cpu.cl" : "reduce/reduce_gpu.cl", device,
                         GroupSize(device, 256), std::max(x.elements(), y.elements()) * jobs);
  program.DefineType("X", x.dtype).Define("N", lanes);
  program.Define("SQUARE", squares).Define("SUMS_128", sums_128);

  LaunchPlan plan;
  std::vector<Run> runs = RunsOf(x, y, options);
  for (BufferRef in = kX; AnyReduced(runs);) {
    size_t chosen = 0;
    Pass pass = NextPass(runs, chosen);
    pass.first = plan.launches.empty();
    const int64_t slabs = pass.slabs * jobs;
    const Method method = IsCpu(device) ? CpuMethod(pass, slabs)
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
                              .ending = EndingOf(reduction, x, y, options, device)};
    if (pass.length == 1 && !IsCpu(device)) {
      AddElementwise(program, params, lanes, plan);
      break;
    }
    const BufferRef out = params.last ? kY : AddScratch(plan, params.outputs * sum_size);
    plan.launches.push_back(program.Call(method.kernel, {in, out}, params, method.items));
    in = out;
  }
  return plan;
}

}  // namespace opserve
