#include "server/engine/fold.h"

#include <numeric>

#include "core/status_macros.h"
#include "kernels/runtime/group_limits.h"
#include "server/engine/resident_tensor.h"
#include "server/engine/workspace.h"

namespace opserve {
namespace {

// Weights that only the fold reads do not stay on the device.
absl::StatusOr<std::vector<Buffer>> UploadWeights(const ModelConstants& constants,
                                                  const MemoryPlan& memory, Device& device,
                                                  Queue& queue) {
  std::vector<bool> stays(memory.slot_of.size());
  for (const Graph::Output& output : constants.fold.outputs) {
    if (memory.slot_of[output.value] < constants.fold.input_count) {
      stays[memory.slot_of[output.value]] = true;
    }
  }
  std::vector<Buffer> buffers(constants.weights.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (!memory.input_used[i]) continue;
    const ResidentTensor& weights = *constants.weights[i];
    ASSIGN_OR_RETURN(buffers[i],
                     stays[i] ? weights.On(device, queue) : weights.CopyTo(device, queue));
  }
  return buffers;
}

absl::StatusOr<DeviceConstants> FoldOn(Device& device,
                                       const std::shared_ptr<const ModelConstants>& constants,
                                       const Limits& limits) {
  const Graph& fold = constants->fold;
  const auto load = [&]() -> absl::StatusOr<std::shared_ptr<Executable>> {
    ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(fold, 1, device.traits(), limits));
    return LoadExecutable(device, {constants, &fold}, 1, std::move(schedule),
                          ProgramLife::kEvictable);
  };
  ASSIGN_OR_RETURN(const std::shared_ptr<const Executable> executable, InGroupsThatFit(load));
  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, Queue::Open(device));
  ASSIGN_OR_RETURN(std::vector<Buffer> weights,
                   UploadWeights(*constants, executable->schedule.memory, device, *queue));
  ASSIGN_OR_RETURN(Workspace workspace,
                   Workspace::Allocate(device, *executable, std::move(weights)));
  const Slicer::Pause go_on = [](std::chrono::steady_clock::duration) { return absl::OkStatus(); };
  Slicer slicer(device, *queue, go_on);
  absl::Status status = workspace.Launch(slicer);
  status.Update(slicer.Finish());
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(workspace.FaultOf(0, fold));
  DeviceConstants results;
  for (const Graph::Output& output : fold.outputs) results.push_back(workspace[output.value]);
  return results;
}

}  // namespace

std::shared_ptr<const DeviceConstants> FoldedConstants::Find(
    const ModelConstants& constants) const {
  auto buffers = std::make_shared<DeviceConstants>();
  const std::lock_guard lock(mutex_);
  for (const int number : constants.numbers) {
    const auto found = by_number_.find(number);
    if (found == by_number_.end()) return nullptr;
    buffers->push_back(found->second);
  }
  return buffers;
}

absl::Status FoldedConstants::Compute(const ModelConstants& constants, Device& device,
                                      const Limits& limits) {
  std::vector<Graph::Output> outputs;
  std::vector<int> numbers;
  std::unique_lock lock(mutex_);
  for (size_t i = 0; i < constants.numbers.size(); ++i) {
    if (by_number_.contains(constants.numbers[i])) continue;
    outputs.push_back(constants.fold.outputs[i]);
    numbers.push_back(constants.numbers[i]);
  }
  lock.unlock();
  if (outputs.empty()) return absl::OkStatus();

  std::vector<ValueId> inputs(constants.fold.input_count);
  std::iota(inputs.begin(), inputs.end(), 0);
  const auto missing = std::make_shared<const ModelConstants>(
      ModelConstants{constants.model, Subgraph(constants.fold, inputs, std::move(outputs)), numbers,
                     constants.weights});
  ASSIGN_OR_RETURN(const DeviceConstants buffers, FoldOn(device, missing, limits));
  lock.lock();
  for (size_t i = 0; i < numbers.size(); ++i) by_number_.try_emplace(numbers[i], buffers[i]);
  return absl::OkStatus();
}

}  // namespace opserve
