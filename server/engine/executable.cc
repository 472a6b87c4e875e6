#include "server/engine/executable.h"

namespace opserve {
namespace {

double GuessSeconds(const Op& op, const Invocation& call, const Device& device) {
  const auto jobs = static_cast<double>(call.jobs);
  const auto elements = static_cast<double>(call.x().elements() + call.y().elements());
  return PessimisticSeconds(device, WorkOf(op, call).arithmetic * jobs, elements * jobs);
}

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> LoadExecutable(Device& device,
                                                           std::shared_ptr<const Graph> graph,
                                                           int64_t jobs, Schedule schedule,
                                                           ProgramLife life) {
  auto executable = std::make_shared<Executable>();
  for (size_t i = 0; i < graph->nodes.size(); ++i) {
    const Graph::Node& node = graph->nodes[i];
    absl::StatusOr<LoadedPlan> plan = device.Load(std::move(schedule.plans[i]), life);
    if (!plan.ok()) return AtNode(node, plan.status());
    plan->plan.tables.clear();  // The device has its copy.
    const size_t launches = plan->plan.launches.size();
    const double seconds = GuessSeconds(*node.op, InvocationOf(*graph, node, jobs), device);
    for (LaunchTime& time : executable->times.emplace_back(launches)) {
      time = seconds / static_cast<double>(launches);
    }
    executable->plans.push_back(*std::move(plan));
  }
  schedule.plans.clear();
  executable->graph = std::move(graph);
  executable->jobs = jobs;
  executable->schedule = std::move(schedule);
  return executable;
}

}  // namespace opserve
