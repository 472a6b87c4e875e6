#include "tests/fuzz/planning.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "server/plan/schedule.h"
#include "tests/fuzz/check.h"

namespace opserve::fuzz {
namespace {

// Far above the defaults, as for the largest device, but with plans that are quick to make.
Limits LooseLimits() {
  Limits limits;
  limits.max_tensor_bytes = limits.max_working_bytes = limits.max_batch_bytes = int64_t{1} << 40;
  limits.max_arithmetic = int64_t{1} << 56;
  limits.max_plan_bytes = 256 << 10;
  return limits;
}

DeviceTraits DeviceOf(int variant) {
  const auto bit = [&](int i) { return (variant >> i & 1) != 0; };
  return {.shape = bit(1) ? KernelShape::kCpu : KernelShape::kGpu,
          .compute_units = bit(2) ? 132 : 2,
          .max_group_size = bit(3) ? 1024 : 256,
          .f64 = !bit(4),
          .exact_divide = bit(5),
          .nvidia = bit(6) && !bit(1) ? 9 : 0};
}

void CheckError(const absl::Status& error) {
  Require(!absl::IsInternal(error) && !error.message().empty(), "a refusal names its cause");
  Require(std::ranges::none_of(error.message(), [](char c) { return absl::ascii_iscntrl(c); }),
          "a caller's text is escaped in errors");
}

void CheckLaunches(const LaunchPlan& plan, const DeviceTraits& device) {
  for (const int64_t bytes : plan.scratch_bytes) Require(bytes >= 0, "scratch has a size");
  for (const Launch& launch : plan.launches) {
    Require(launch.groups > 0, "a launch has groups");
    Require(launch.group_size > 0 && launch.group_size <= device.max_group_size,
            "a group fits the device");
    Require(launch.groups <= INT64_MAX / launch.group_size, "a launch's items can be counted");
    for (const BufferRef& buffer : launch.buffers) {
      using enum BufferRef::Kind;
      Require(buffer.kind != kScratch || buffer.index < std::ssize(plan.scratch_bytes),
              "scratch exists");
      Require(buffer.kind != kTable || buffer.index < std::ssize(plan.tables), "a table exists");
    }
  }
}

}  // namespace

void CheckPlanning(const Pipeline& pipeline, const std::vector<GraphInput>& inputs, int variant) {
  const Limits limits = LooseLimits();
  const DeviceTraits device = DeviceOf(variant);
  const absl::StatusOr<Graph> graph = BuildGraph(pipeline, inputs, limits, (variant & 1) == 0);
  if (!graph.ok()) return CheckError(graph.status());
  for (const Graph::Output& output : graph->outputs) {
    const absl::StatusOr<TensorSpec> checked = CheckSpec("y", output.spec);
    Require(checked.ok() && *checked == output.spec, "an output's description is canonical");
  }
  Require(graph->arithmetic >= 0, "arithmetic is a count");

  const absl::StatusOr<Schedule> single = MakeSchedule(*graph, 1, device, limits);
  if (!single.ok()) {
    Require(!absl::IsInvalidArgument(single.status()), "what is valid can be planned");
    return CheckError(single.status());
  }
  const int64_t jobs = BatchCapacity(*graph, *single, device, limits);
  const absl::StatusOr<Schedule> batch = MakeSchedule(*graph, jobs, device, limits);
  Require(batch.ok(), "a full batch can be planned");
  for (size_t i = 0; i < graph->nodes.size(); ++i) {
    const LaunchPlan& one = single->stages[i].plan;
    const LaunchPlan& many = batch->stages[i].plan;
    CheckLaunches(one, device);
    CheckLaunches(many, device);
    Require(one.launches.empty() == (graph->values[graph->nodes[i].output].spec.bytes() == 0),
            "every output but an empty one is written");
    for (const Launch& launch : many.launches) {
      Require(std::ranges::count(one.launches, launch.program, &Launch::program) > 0,
              "a batch needs no program that one job does not");
    }
  }
}

}  // namespace opserve::fuzz
