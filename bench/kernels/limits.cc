#include "bench/kernels/limits.h"

#include "core/status_macros.h"
#include "kernels/runtime/opencl.h"
#include "kernels/tuning/timing.h"

namespace opserve::bench {
namespace {

constexpr int kFmaRounds = 4096;
constexpr int kFmaChains = 12;

constexpr char kSource[] = R"(
kernel void copy(global const LANES* x, global LANES* y, long params, long first_group) {
  const size_t first = get_group_id(0) * GROUP * STEPS + get_local_id(0);
  for (int i = 0; i < STEPS; ++i) y[first + i * GROUP] = x[first + i * GROUP];
}

kernel void nothing(global const LANES* x, global LANES* y, long params, long first_group) {}

kernel void multiply_add(global const LANES* x, global LANES* y, long params, long first_group) {
  const LANES factor = x[get_global_id(0)];
  LANES sums[CHAINS], total = 0;
  _Pragma("unroll") for (int c = 0; c < CHAINS; ++c) sums[c] = factor + (float)c;
  _Pragma("unroll 8") for (int i = 0; i < ROUNDS; ++i) {
    _Pragma("unroll") for (int c = 0; c < CHAINS; ++c) sums[c] = fma(factor, factor, sums[c]);
  }
  _Pragma("unroll") for (int c = 0; c < CHAINS; ++c) total += sums[c];
  y[get_global_id(0)] = total;
}
)";

struct Variant {
  int lanes;
  int group;
  int steps;
};

// The seconds that `groups` groups of a kernel take.
absl::StatusOr<double> Time(Device& device, const Stopwatch& stopwatch, const char* kernel,
                            Variant variant, int64_t groups, const Buffer& x, const Buffer& y) {
  cl::Program program(cl::Context(device.context(), /*retainObject=*/true), kSource);
  const std::string options =
      absl::StrCat("-DLANES=float", variant.lanes, " -DGROUP=", variant.group,
                   " -DSTEPS=", variant.steps, " -DCHAINS=", kFmaChains, " -DROUNDS=", kFmaRounds);
  RETURN_IF_ERROR(ClStatus(program.build(options.c_str()), "building the limit kernels"));
  LoadedPlan plan{.plan = {}, .programs = {std::make_shared<Program>(program)}, .tables = {}};
  plan.plan.launches.push_back(
      {.program = {},
       .kernel = kernel,
       .buffers = {{BufferRef::Kind::kOperand}, {BufferRef::Kind::kOutput}},
       .params = std::vector<std::byte>(8),
       .groups = groups,
       .group_size = variant.group});
  return stopwatch.MedianSeconds(0.2, [&](int64_t) {
    return stopwatch.queue().Run(plan, {{&x, 1}, {&y, 1}, {}});
  });
}

}  // namespace

absl::StatusOr<Limits> MeasureLimits(Device& device, const Stopwatch& stopwatch) {
  const bool cpu = device.info().kind == "cpu";
  const int64_t bytes =
      std::min<int64_t>(device.info().max_allocation_bytes, cpu ? 1 << 28 : 1 << 30) >> 20 << 20;
  ASSIGN_OR_RETURN(const Buffer x, device.Allocate(bytes));
  ASSIGN_OR_RETURN(const Buffer y, device.Allocate(bytes));
  const std::vector<float> block(1 << 18, 0.001F);
  for (int64_t offset = 0; offset < bytes; offset += 1 << 20) {
    RETURN_IF_ERROR(stopwatch.queue().Write(std::as_bytes(std::span(block)), x, offset));
  }
  RETURN_IF_ERROR(stopwatch.queue().Finish().status());

  const int group = std::min(256, device.traits().max_group_size);
  const std::vector<Variant> variants =
      cpu ? std::vector<Variant>{{8, 1, 4096}, {8, 1, 1024}, {16, 1, 16384}, {4, 1, 8192}}
          : std::vector<Variant>{{4, group, 1}, {4, group / 2, 1}, {4, group, 2}, {4, group, 4}};
  Limits limits;
  for (const Variant& variant : variants) {
    const int64_t groups = bytes / (int64_t{4} * variant.lanes * variant.group * variant.steps);
    ASSIGN_OR_RETURN(const double seconds, Time(device, stopwatch, "copy", variant, groups, x, y));
    limits.copy_rate = std::max(limits.copy_rate, 2 * static_cast<double>(bytes) / seconds);
  }
  const Variant& variant = variants.front();
  ASSIGN_OR_RETURN(limits.launch_seconds, Time(device, stopwatch, "nothing", variant, 1, x, y));
  const int64_t groups = int64_t{device.traits().compute_units} * (cpu ? 512 : 16);
  ASSIGN_OR_RETURN(const double seconds,
                   Time(device, stopwatch, "multiply_add", variant, groups, x, y));
  limits.fma_rate = static_cast<double>(groups * variant.group * variant.lanes) * kFmaChains *
                    kFmaRounds / seconds;
  return limits;
}

}  // namespace opserve::bench
