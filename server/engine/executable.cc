#include "server/engine/executable.h"

namespace opserve {
namespace {

double GuessSeconds(const Op& op, const Invocation& call, const Device& device) {
  const auto jobs = static_cast<double>(call.jobs);
  const auto elements = static_cast<double>(call.x().elements() + call.y().elements());
  return PessimisticSeconds(device, WorkOf(op, call).arithmetic * jobs, elements * jobs);
}

}  // namespace

double Executable::seconds() const {
  double sum = 0;
  for (const auto& of_node : times) {
    for (const LaunchTime& time : of_node) sum += time;
  }
  return sum;
}

absl::StatusOr<std::shared_ptr<Executable>> LoadExecutable(Device& device,
                                                           std::shared_ptr<const Graph> graph,
                                                           int64_t jobs, Schedule schedule,
                                                           ProgramLife life) {
  auto executable = std::make_shared<Executable>();
  double arithmetic = 0;
  for (size_t i = 0; i < graph->nodes.size(); ++i) {
    const Graph::Node& node = graph->nodes[i];
    absl::StatusOr<LoadedPlan> plan = device.Load(std::move(schedule.plans[i]), life);
    if (!plan.ok()) return AtNode(node, plan.status());
    plan->plan.tables.clear();  // The device has its copy.
    const size_t launches = plan->plan.launches.size();
    const Invocation call = InvocationOf(*graph, node, jobs);
    const double seconds = GuessSeconds(*node.op, call, device);
    arithmetic += WorkOf(*node.op, call).arithmetic * static_cast<double>(call.jobs);
    for (LaunchTime& time : executable->times.emplace_back(launches)) {
      time = seconds / static_cast<double>(launches);
    }
    executable->plans.push_back(*std::move(plan));
  }
  executable->light = arithmetic <= 1 << 20;
  const auto is_tiny = [&](const Graph::Value& value) {
    return value.spec.bytes() * value.copies(jobs) <= 16 << 10;
  };
  executable->remote = device.has_remote_memory() && executable->light &&
                       std::ranges::all_of(graph->values, is_tiny);
  schedule.plans.clear();
  executable->graph = std::move(graph);
  executable->jobs = jobs;
  executable->schedule = std::move(schedule);
  return executable;
}

}  // namespace opserve
