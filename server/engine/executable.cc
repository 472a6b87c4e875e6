#include "server/engine/executable.h"

#include <algorithm>

#include "core/status_macros.h"

namespace opserve {
namespace {

// A few busy graphs are run at every batch size, and most at only one.
int64_t CacheCapacity(const Limits& limits) { return limits.max_plans + 4 * limits.max_batch_size; }

// Long tables count as several entries, so that the cache's bytes are bounded too.
int64_t CostOf(const Schedule& schedule) {
  constexpr int64_t kTableBytesPerEntry = 256 << 10;
  int64_t bytes = 0;
  for (const Schedule::Stage& stage : schedule.stages) {
    for (const std::vector<std::byte>& table : stage.plan.tables) bytes += std::ssize(table);
  }
  return 1 + bytes / kTableBytesPerEntry;
}

}  // namespace

ExecutableCache::ExecutableCache(Device& device, const Limits& limits)
    : device_(device), limits_(limits), cache_(CacheCapacity(limits)) {}

absl::StatusOr<std::shared_ptr<const Executable>> ExecutableCache::Get(
    const std::shared_ptr<const Graph>& graph, int64_t jobs) {
  if (auto cached = cache_.Find({graph.get(), jobs})) return cached;
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(*graph, jobs, device_.traits(), limits_));
  return Load(graph, jobs, std::move(schedule));
}

absl::StatusOr<std::shared_ptr<const Executable>> ExecutableCache::GetIfBuilt(
    const std::shared_ptr<const Graph>& graph) {
  if (auto cached = cache_.Find({graph.get(), 1})) return cached;
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(*graph, 1, device_.traits(), limits_));
  const auto built = [&](const Schedule::Stage& stage) { return device_.HasPrograms(stage.plan); };
  if (!std::ranges::all_of(schedule.stages, built)) return nullptr;
  return Load(graph, 1, std::move(schedule));
}

absl::StatusOr<std::shared_ptr<const Executable>> ExecutableCache::Load(
    const std::shared_ptr<const Graph>& graph, int64_t jobs, Schedule schedule) {
  auto executable = std::make_shared<Executable>();
  executable->graph = graph;
  if (jobs == 1) executable->capacity = BatchCapacity(*graph, schedule, device_.traits(), limits_);
  const int64_t cost = CostOf(schedule);
  for (size_t i = 0; i < schedule.stages.size(); ++i) {
    absl::StatusOr<LoadedPlan> plan = device_.Load(schedule.stages[i].plan);
    if (!plan.ok()) return AtNode(graph->nodes[i], plan.status());
    executable->plans.push_back(*std::move(plan));
  }
  executable->schedule = std::move(schedule);
  return cache_.Insert({graph.get(), jobs}, std::move(executable), cost);
}

}  // namespace opserve
