#include "server/engine/workspace.h"

#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {

absl::StatusOr<Workspace> Workspace::Allocate(Device& device, const Executable& executable,
                                              std::vector<Buffer> inputs) {
  Workspace workspace(executable);
  workspace.slots_ = std::move(inputs);
  for (const int64_t bytes : executable.schedule.memory.result_bytes) {
    ASSIGN_OR_RETURN(workspace.slots_.emplace_back(),
                     executable.remote ? device.AllocateRemote(bytes) : device.Allocate(bytes));
  }
  for (const int64_t bytes : executable.schedule.memory.arena_bytes) {
    ASSIGN_OR_RETURN(workspace.slots_.emplace_back(), device.Allocate(bytes));
  }
  const Graph& graph = *executable.graph;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (graph.nodes[i].op->fault().empty()) continue;
    const int64_t copies = graph.values[graph.nodes[i].outputs[0]].copies(executable.jobs);
    const int64_t bytes = copies * int64_t{sizeof(int32_t)};
    ASSIGN_OR_RETURN(const Buffer flags, device.has_remote_memory() ? device.AllocateRemote(bytes)
                                                                    : device.Allocate(bytes));
    if (flags.host != nullptr) std::ranges::fill(flags.host_view(), std::byte{0});
    workspace.flags_.push_back({i, flags, std::vector<int32_t>(flags.host ? 0 : copies)});
  }
  return workspace;
}

absl::Status Workspace::Launch(Slicer& slicer, std::vector<double>* node_seconds) {
  for (const Flags& flags : flags_) {
    RETURN_IF_ERROR(slicer.Write(std::as_bytes(std::span(flags.copy)), flags.device, 0));
  }
  const std::vector<Graph::Node>& nodes = executable_->graph->nodes;
  auto flags = flags_.begin();
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Buffer faults = flags != flags_.end() && flags->node == i ? (flags++)->device : Buffer{};
    const double before = slicer.report().compute_seconds;
    RETURN_IF_ERROR(AtNode(nodes[i], LaunchNode(i, faults, slicer)));
    if (node_seconds == nullptr) continue;
    RETURN_IF_ERROR(slicer.EndSlice());
    node_seconds->push_back(slicer.report().compute_seconds - before);
  }
  for (Flags& set : flags_) {
    RETURN_IF_ERROR(slicer.Read(set.device, 0, std::as_writable_bytes(std::span(set.copy))));
  }
  return absl::OkStatus();
}

absl::Status Workspace::LaunchNode(size_t index, const Buffer& faults, Slicer& slicer) const {
  const Graph::Node& node = executable_->graph->nodes[index];
  const std::vector<int>& scratch = executable_->schedule.memory.scratch_slots[index];
  std::vector<Buffer> buffers;
  buffers.reserve(node.inputs.size() + node.outputs.size() + scratch.size());
  for (const ValueId input : node.inputs) {
    buffers.push_back(input == kAbsent ? Buffer{} : (*this)[input]);
  }
  for (const ValueId output : node.outputs) buffers.push_back((*this)[output]);
  for (const int slot : scratch) buffers.push_back(slots_[slot]);
  const std::span<const Buffer> all = buffers;
  const Bindings bindings{all.first(node.inputs.size()),
                          all.subspan(node.inputs.size(), node.outputs.size()),
                          all.last(scratch.size()), faults};
  const LoadedPlan& plan = executable_->plans[index];
  for (size_t i = 0; i < plan.plan.launches.size(); ++i) {
    RETURN_IF_ERROR(slicer.Launch(plan, bindings, i, executable_->times[index][i]));
  }
  return absl::OkStatus();
}

absl::Status Workspace::FaultOf(int64_t job, const Graph& named) const {
  for (const Flags& flags : flags_) {
    // A node that ran once for all jobs has one flag.
    const auto* values = flags.copy.empty() ? reinterpret_cast<const int32_t*>(flags.device.host)
                                            : flags.copy.data();
    if (values[flags.device.size == sizeof(int32_t) ? 0 : job] == 0) continue;
    const Graph::Node& node = named.nodes[flags.node];
    return AtNode(node, Invalid(node.op->name(), ": ", node.op->fault()));
  }
  return absl::OkStatus();
}

}  // namespace opserve
