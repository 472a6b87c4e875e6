#include "server/plan/schedule.h"

#include <algorithm>

#include "core/status_macros.h"

namespace opserve {
namespace {

absl::StatusOr<LaunchPlan> PlanNode(const Op& op, const Invocation& call,
                                    const DeviceTraits& device, const Limits& limits) {
  ASSIGN_OR_RETURN(LaunchPlan plan, Plan(op, call, device));
  for (const int64_t bytes : plan.scratch_bytes) {
    RETURN_IF_ERROR(
        CheckTensorSize(absl::StrCat(op.name(), ": an intermediate"), bytes / call.jobs, limits));
  }
  return plan;
}

}  // namespace

absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, int64_t jobs, const DeviceTraits& device,
                                      const Limits& limits) {
  Schedule schedule;
  for (const Graph::Node& node : graph.nodes) {
    absl::StatusOr<LaunchPlan> plan =
        PlanNode(*node.op, InvocationOf(graph, node, jobs), device, limits);
    if (!plan.ok()) return AtNode(node, plan.status());
    schedule.plans.push_back(*std::move(plan));
  }
  schedule.memory = PlanMemory(graph, schedule.plans, jobs);
  if (jobs == 1 && schedule.memory.working_bytes > limits.max_working_bytes) {
    return OverLimit(absl::StrCat("the request's tensors and intermediates take ",
                                  schedule.memory.working_bytes, " bytes at once"),
                     limits, &Limits::max_working_bytes);
  }
  return schedule;
}

int64_t BatchCapacity(const Graph& graph, const Schedule& single, const DeviceTraits& device,
                      const Limits& limits) {
  int64_t bytes = 1;
  int64_t elements = 1;
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const Graph::Value& value = graph.values[id];
    const bool unused = id < graph.input_count && !single.memory.input_used[id];
    if (value.kind != ValueKind::kPerJob || unused) continue;
    bytes = std::max(bytes, value.spec.bytes());
    elements = std::max(elements, value.spec.elements());
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Graph::Value& y = graph.values[graph.nodes[i].outputs[0]];
    if (y.kind != ValueKind::kPerJob) continue;
    for (const int64_t scratch : single.plans[i].scratch_bytes) {
      bytes = std::max(bytes, scratch);
      elements = std::max(elements, scratch / SizeOf(y.spec.dtype));
    }
  }
  const int64_t working_bytes = std::max<int64_t>(single.memory.working_bytes, 1);
  // Beyond max_narrow_elements, a batch would need programs that its jobs alone do not.
  return std::max<int64_t>(
      1, std::min({limits.max_batch_size, limits.max_batch_bytes / bytes,
                   limits.max_working_bytes / working_bytes, limits.max_allocation_bytes / bytes,
                   device.max_narrow_elements / elements}));
}

}  // namespace opserve
