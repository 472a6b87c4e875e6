#include "server/engine/executable_cache.h"

#include <algorithm>
#include <functional>

#include "core/status_macros.h"
#include "kernels/runtime/group_limits.h"
#include "server/engine/sharing.h"

namespace opserve {
namespace {

// A device that works in the host's memory reads a lone job's inputs where they arrived, but a
// batch must copy them together. That pays only as long as it takes less than the launches it
// saves.
bool FasterAlone(const Graph& graph, const MemoryPlan& memory, const Device& device) {
  constexpr int64_t kBytesPerLaunch = 256 << 10;
  int64_t joined = 0;
  for (ValueId id = 0; id < graph.input_count; ++id) {
    const Graph::Value& input = graph.values[id];
    if (memory.input_used[id] && input.kind == ValueKind::kPerJob) joined += input.spec.bytes();
  }
  const auto launches = [](const Graph::Node& node) { return !node.op->IsView(); };
  return device.zero_copy() &&
         joined > kBytesPerLaunch * std::ranges::count_if(graph.nodes, launches);
}

}  // namespace

void Assign(std::shared_ptr<const Executable> single, Job& job) {
  job.capacity = job.profile ? 1 : single->capacity;
  job.side_by_side = single->side_by_side;
  job.cost = {job.plan->size.arithmetic,
              static_cast<double>(single->schedule.memory.working_bytes)};
  job.executable = std::move(single);
}

ExecutableCache::ExecutableCache(Device& device, const Limits& limits, bool batch_all)
    : device_(device),
      limits_(limits),
      batch_all_(batch_all),
      // A few busy plans are run at every batch size, and most at only one.
      shelf_capacity_(limits.max_plans + 4 * limits.max_batch_size),
      ad_hoc_(std::make_shared<Shelf>(shelf_capacity_)) {}

std::shared_ptr<ExecutableCache::Shelf> ExecutableCache::ShelfOf(const RequestPlan& plan) {
  if (plan.constants == nullptr) return ad_hoc_;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Shelf>& shelf = models_[plan.constants->model];
  if (shelf == nullptr) shelf = std::make_shared<Shelf>(shelf_capacity_);
  return shelf;
}

void ExecutableCache::DropOldModels() {
  std::vector<std::shared_ptr<Shelf>> old;  // Freed after the lock.
  const std::lock_guard lock(mutex_);
  std::erase_if(models_, [&](const auto& entry) {
    if (!entry.first.expired()) return false;
    old.push_back(entry.second);
    return true;
  });
}

ExecutableCache::Result ExecutableCache::Get(const std::shared_ptr<const RequestPlan>& plan) {
  const std::shared_ptr<Shelf> shelf = ShelfOf(*plan);
  if (auto cached = shelf->executables.Find({plan.get(), 1})) return cached;
  if (plan->constants == nullptr) return Make(plan, 1, nullptr);
  ASSIGN_OR_RETURN(const auto constants,
                   shelf->constants.Compute(*plan->constants, device_, limits_));
  return Make(plan, 1, constants);
}

ExecutableCache::Result ExecutableCache::GetIfCompiled(
    const std::shared_ptr<const RequestPlan>& plan) {
  if (auto cached = ShelfOf(*plan)->executables.Find({plan.get(), 1})) return cached;
  const Result executable = GetIfAll(plan, &Device::HasBinaries);
  return IsGroupTooLarge(executable.status()) ? nullptr : executable;
}

ExecutableCache::Result ExecutableCache::GetIfQuick(
    const std::shared_ptr<const RequestPlan>& plan) {
  if (auto cached = ShelfOf(*plan)->executables.Find({plan.get(), 1})) return cached;
  return plan->large() ? nullptr : GetIfAll(plan, &Device::HasPrograms);
}

ExecutableCache::Result ExecutableCache::GetIfAll(const std::shared_ptr<const RequestPlan>& plan,
                                                  bool (Device::*has)(const LaunchPlan&) const) {
  std::shared_ptr<const DeviceConstants> constants;
  if (plan->constants != nullptr) {
    constants = ShelfOf(*plan)->constants.Find(*plan->constants);
    if (constants == nullptr) return nullptr;
  }
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(plan->graph, 1, device_.traits(), limits_));
  if (!std::ranges::all_of(schedule.plans, std::bind_front(has, &device_))) return nullptr;
  return Load(plan, 1, std::move(schedule), std::move(constants));
}

ExecutableCache::Result ExecutableCache::GetForBatch(const Job& first, int64_t jobs) {
  if (jobs == 1) return first.executable;
  if (auto cached = ShelfOf(*first.plan)->executables.Find({first.plan.get(), jobs})) return cached;
  return Make(first.plan, jobs, first.executable->constants);
}

ExecutableCache::Result ExecutableCache::Make(
    const std::shared_ptr<const RequestPlan>& plan, int64_t jobs,
    const std::shared_ptr<const DeviceConstants>& constants) {
  return InGroupsThatFit([&]() -> Result {
    ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(plan->graph, jobs, device_.traits(), limits_));
    return Load(plan, jobs, std::move(schedule), constants);
  });
}

ExecutableCache::Result ExecutableCache::Load(const std::shared_ptr<const RequestPlan>& plan,
                                              int64_t jobs, Schedule schedule,
                                              std::shared_ptr<const DeviceConstants> constants) {
  const bool of_model = plan->constants != nullptr;
  const int64_t capacity = jobs == 1 ? CapacityOf(*plan, schedule) : 1;
  const int64_t beside =
      batch_all_ ? 0 : SideBySideCapacity(*plan, schedule.memory.working_bytes, device_, limits_);
  ASSIGN_OR_RETURN(std::shared_ptr<Executable> executable,
                   LoadExecutable(device_, {plan, &plan->graph}, jobs, std::move(schedule),
                                  of_model ? ProgramLife::kKept : ProgramLife::kEvictable));
  executable->capacity = beside > 0 ? std::min(beside, capacity) : capacity;
  executable->side_by_side = beside > 0;
  executable->constants = std::move(constants);
  // However large a model is, its shelf holds every batch size of one plan.
  const int64_t most = of_model ? shelf_capacity_ / limits_.max_batch_size : plan->cache_entries();
  return ShelfOf(*plan)->executables.Insert({plan.get(), jobs}, std::move(executable),
                                            std::min(plan->cache_entries(), most));
}

int64_t ExecutableCache::CapacityOf(const RequestPlan& plan, const Schedule& single) const {
  // Each batch size is planned on a lane. That pays for a model, which is called again and again.
  if (plan.large() && plan.constants == nullptr) return 1;
  if (!batch_all_ && FasterAlone(plan.graph, single.memory, device_)) return 1;
  return BatchCapacity(plan.graph, single, device_.traits(), limits_);
}

}  // namespace opserve
