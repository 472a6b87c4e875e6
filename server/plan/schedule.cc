#include "server/plan/schedule.h"

#include <algorithm>
#include <cstdlib>

#include "core/status_macros.h"

namespace opserve {
namespace {

class SlotAllocator {
 public:
  explicit SlotAllocator(std::vector<int64_t>& slot_bytes) : slot_bytes_(slot_bytes) {}

  int New(int64_t bytes) {
    slot_bytes_.push_back(bytes);
    return static_cast<int>(slot_bytes_.size()) - 1;
  }

  // The free slot nearest in size, grown if need be.
  int Reuse(int64_t bytes) {
    if (free_.empty()) return New(bytes);
    const auto nearest = std::ranges::min_element(
        free_, {}, [&](int slot) { return std::abs(slot_bytes_[slot] - bytes); });
    const int slot = *nearest;
    free_.erase(nearest);
    slot_bytes_[slot] = std::max(slot_bytes_[slot], bytes);
    return slot;
  }

  void Free(int slot) { free_.push_back(slot); }

 private:
  std::vector<int64_t>& slot_bytes_;
  std::vector<int> free_;
};

// For each value, the last node that reads it. Null for an output, which is never released.
std::vector<const Graph::Node*> LastReaders(const Graph& graph) {
  std::vector<const Graph::Node*> readers(graph.values.size());
  for (const Graph::Node& node : graph.nodes) {
    for (const int input : node.inputs) {
      if (input != Graph::kAbsent) readers[input] = &node;
    }
  }
  for (const Graph::Output& output : graph.outputs) readers[output.value] = nullptr;
  return readers;
}

absl::StatusOr<LaunchPlan> PlanNode(const Graph::Node& node, int64_t jobs,
                                    const DeviceTraits& device, const Limits& limits) {
  ASSIGN_OR_RETURN(LaunchPlan plan, Plan(node.operation, node.operands, jobs, device));
  for (const int64_t bytes : plan.scratch_bytes) {
    RETURN_IF_ERROR(CheckTensorSize(absl::StrCat(InfoOf(node.operation).name, ": an intermediate"),
                                    bytes / jobs, limits));
  }
  return plan;
}

}  // namespace

absl::StatusOr<Schedule> MakeSchedule(const Graph& graph, int64_t jobs, const DeviceTraits& device,
                                      const Limits& limits) {
  Schedule schedule;
  schedule.slot_of.assign(graph.values.size(), Schedule::kNoSlot);
  SlotAllocator slots(schedule.slot_bytes);
  std::vector<const Graph::Node*> last_reader = LastReaders(graph);

  for (const Graph::Node& node : graph.nodes) {
    const Graph::Value& y = graph.values[node.output];
    const int64_t copies = y.shared ? 1 : jobs;
    absl::StatusOr<LaunchPlan> plan = PlanNode(node, copies, device, limits);
    if (!plan.ok()) return AtNode(node, plan.status());
    Schedule::Stage& stage = schedule.stages.emplace_back(Schedule::Stage{*std::move(plan), {}});

    // A response may hold an output's buffer for long, so that buffer is no larger than needed.
    const int64_t bytes = y.spec.bytes() * copies;
    schedule.slot_of[node.output] =
        last_reader[node.output] ? slots.Reuse(bytes) : slots.New(bytes);
    for (const int64_t scratch : stage.plan.scratch_bytes) {
      stage.scratch_slots.push_back(slots.Reuse(scratch));
    }
    for (const int slot : stage.scratch_slots) slots.Free(slot);
    for (const int input : node.inputs) {
      if (input < graph.input_count || last_reader[input] != &node) continue;
      slots.Free(schedule.slot_of[input]);
      last_reader[input] = nullptr;  // The node may read it twice.
    }
  }
  for (const int64_t bytes : schedule.slot_bytes) schedule.working_bytes += bytes;
  for (const Graph::Value& input : std::span(graph.values).first(graph.input_count)) {
    if (input.used && !input.shared) schedule.working_bytes += input.spec.bytes() * jobs;
  }
  if (jobs == 1 && schedule.working_bytes > limits.max_working_bytes) {
    return OverLimit(absl::StrCat("the request's tensors and intermediates take ",
                                  schedule.working_bytes, " bytes at once"),
                     limits, &Limits::max_working_bytes);
  }
  return schedule;
}

int64_t BatchCapacity(const Graph& graph, const Schedule& single, const DeviceTraits& device,
                      const Limits& limits) {
  int64_t bytes = 1;
  int64_t elements = 1;
  for (const Graph::Value& value : graph.values) {
    if (value.shared || !value.used) continue;
    bytes = std::max(bytes, value.spec.bytes());
    elements = std::max(elements, value.spec.elements());
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Graph::Value& y = graph.values[graph.nodes[i].output];
    if (y.shared) continue;
    for (const int64_t scratch : single.stages[i].plan.scratch_bytes) {
      bytes = std::max(bytes, scratch);
      elements = std::max(elements, scratch / SizeOf(y.spec.dtype));
    }
  }
  if (graph.large_plan()) return 1;  // Each batch size would be planned again, on a lane.
  // Beyond max_narrow_elements, a batch would need programs that its jobs alone do not.
  return std::max<int64_t>(
      1, std::min({limits.max_batch_size, limits.max_batch_bytes / bytes,
                   limits.max_working_bytes / std::max<int64_t>(single.working_bytes, 1),
                   limits.max_allocation_bytes / bytes, device.max_narrow_elements / elements}));
}

}  // namespace opserve
