#include "server/engine/executable.h"

#include <algorithm>

#include "core/status_macros.h"

namespace opserve {
namespace {

// A few busy graphs are run at every batch size, and most at only one.
int64_t CacheCapacity(const Limits& limits) { return limits.max_plans + 4 * limits.max_batch_size; }

// A device that works in the host's memory reads a lone job's inputs where they arrived, but a
// batch must copy them together. That pays only as long as it takes less than the launches it
// saves.
bool FasterAlone(const Graph& graph, const Device& device) {
  constexpr int64_t kBytesPerLaunch = 256 << 10;
  int64_t joined = 0;
  for (const Graph::Value& input : std::span(graph.values).first(graph.input_count)) {
    if (input.used && !input.shared) joined += input.spec.bytes();
  }
  return device.zero_copy() && joined > kBytesPerLaunch * std::ssize(graph.nodes);
}

}  // namespace

void Assign(std::shared_ptr<const Executable> single, Job& job) {
  job.capacity = single->capacity;
  job.cost = {job.graph->arithmetic, static_cast<double>(single->schedule.working_bytes)};
  job.executable = std::move(single);
}

ExecutableCache::ExecutableCache(Device& device, const Limits& limits, bool batch_all)
    : device_(device), limits_(limits), batch_all_(batch_all), cache_(CacheCapacity(limits)) {}

absl::StatusOr<std::shared_ptr<const Executable>> ExecutableCache::Get(
    const std::shared_ptr<const Graph>& graph, int64_t jobs) {
  if (auto cached = cache_.Find({graph.get(), jobs})) return cached;
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(*graph, jobs, device_.traits(), limits_));
  return Load(graph, jobs, std::move(schedule));
}

absl::StatusOr<std::shared_ptr<const Executable>> ExecutableCache::GetIfQuick(
    const std::shared_ptr<const Graph>& graph) {
  if (auto cached = cache_.Find({graph.get(), 1})) return cached;
  if (graph->large_plan()) return nullptr;
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(*graph, 1, device_.traits(), limits_));
  const auto built = [&](const Schedule::Stage& stage) { return device_.HasPrograms(stage.plan); };
  if (!std::ranges::all_of(schedule.stages, built)) return nullptr;
  return Load(graph, 1, std::move(schedule));
}

absl::StatusOr<std::shared_ptr<const Executable>> ExecutableCache::Load(
    const std::shared_ptr<const Graph>& graph, int64_t jobs, Schedule schedule) {
  auto executable = std::make_shared<Executable>();
  executable->graph = graph;
  if (jobs == 1 && (batch_all_ || !FasterAlone(*graph, device_))) {
    executable->capacity = BatchCapacity(*graph, schedule, device_.traits(), limits_);
  }
  for (size_t i = 0; i < schedule.stages.size(); ++i) {
    absl::StatusOr<LoadedPlan> plan = device_.Load(std::move(schedule.stages[i].plan));
    if (!plan.ok()) return AtNode(graph->nodes[i], plan.status());
    plan->plan.tables.clear();  // The device has its copy.
    executable->plans.push_back(*std::move(plan));
  }
  executable->schedule = std::move(schedule);
  return cache_.Insert({graph.get(), jobs}, std::move(executable), graph->cache_entries());
}

}  // namespace opserve
