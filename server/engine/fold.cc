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
    const auto& [source, resident] = constants.weights[i];
    if (resident != nullptr) {
      ASSIGN_OR_RETURN(buffers[i],
                       stays[i] ? resident->On(device, queue) : resident->CopyTo(device, queue));
      continue;
    }
    const TensorSpec& spec = constants.fold.values[i].spec;
    ASSIGN_OR_RETURN(const Buffer bytes, device.AllocateHost(spec.bytes()));
    RETURN_IF_ERROR(source.read(bytes.host_view()));
    ASSIGN_OR_RETURN(buffers[i], ResidentTensor(spec, bytes).CopyTo(device, queue));
  }
  return buffers;
}

absl::StatusOr<DeviceConstants> FoldOn(Device& device,
                                       const std::shared_ptr<const ModelConstants>& constants,
                                       const Limits& limits) {
  const Graph& fold = constants->fold;
  const auto load = [&]() -> absl::StatusOr<std::shared_ptr<Executable>> {
    ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(fold, 1, device.traits(), limits));
    return LoadExecutable(device, {constants, &fold}, 1, std::move(schedule), ProgramLife::kKept);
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

std::vector<std::optional<Buffer>> FoldedConstants::Held(const std::vector<ConstantId>& ids) const {
  std::vector<std::optional<Buffer>> buffers(ids.size());
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < ids.size(); ++i) {
    const auto found = entries_.find(ids[i]);
    if (found == entries_.end()) continue;
    Buffer buffer = found->second.unowned;
    buffer.owner = found->second.owner.lock();
    if (buffer.owner != nullptr || buffer.size == 0) buffers[i] = std::move(buffer);
  }
  return buffers;
}

std::shared_ptr<const DeviceConstants> FoldedConstants::Find(
    const ModelConstants& constants) const {
  auto buffers = std::make_shared<DeviceConstants>();
  for (std::optional<Buffer>& buffer : Held(constants.ids)) {
    if (!buffer) return nullptr;
    buffers->push_back(*std::move(buffer));
  }
  return buffers;
}

absl::StatusOr<std::shared_ptr<const DeviceConstants>> FoldedConstants::Compute(
    const ModelConstants& constants, Device& device, const Limits& limits) {
  const std::lock_guard one_at_a_time(computing_);
  const std::vector<std::optional<Buffer>> held = Held(constants.ids);
  std::vector<Graph::Output> outputs;
  std::vector<ConstantId> ids;
  for (size_t i = 0; i < held.size(); ++i) {
    if (held[i]) continue;
    outputs.push_back(constants.fold.outputs[i]);
    ids.push_back(constants.ids[i]);
  }
  if (outputs.empty()) return Find(constants);

  std::vector<ValueId> inputs(constants.fold.input_count);
  std::iota(inputs.begin(), inputs.end(), 0);
  const auto missing = std::make_shared<const ModelConstants>(
      ModelConstants{constants.model, Subgraph(constants.fold, inputs, std::move(outputs)), ids,
                     constants.weights});
  ASSIGN_OR_RETURN(const DeviceConstants buffers, FoldOn(device, missing, limits));
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [](const auto& entry) {
      return entry.second.owner.expired() && entry.second.unowned.size > 0;
    });
    for (size_t i = 0; i < ids.size(); ++i) {
      const auto& [memory, host, size, owner] = buffers[i];
      entries_[ids[i]] = {{memory, host, size}, owner};
    }
  }
  return Find(constants);
}

}  // namespace opserve
