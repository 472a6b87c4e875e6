#include "graph/memory_plan.h"

#include <numeric>

#include "graph/arena.h"

namespace opserve {
namespace {

// For each value, the one that holds its bytes: itself, unless it is a view.
std::vector<ValueId> HoldersOf(const Graph& graph) {
  std::vector<ValueId> holders(graph.values.size());
  std::iota(holders.begin(), holders.end(), 0);
  for (const Graph::Node& node : graph.nodes) {
    if (node.op->IsView()) holders[node.outputs[0]] = holders[node.inputs[0]];
  }
  return holders;
}

// Until now each of `parts` has had a slot of its own, from `first_part` on.
void PlaceInArena(std::span<const Lifetime> parts, int first_part, MemoryPlan& memory) {
  Arena arena = PlanArena(parts);
  const auto place = [&](std::vector<int>& slots) {
    for (int& slot : slots) {
      if (slot >= first_part) slot = first_part + arena.buffer_of[slot - first_part];
    }
  };
  place(memory.slot_of);
  for (std::vector<int>& scratch : memory.scratch_slots) place(scratch);
  memory.arena_bytes = std::move(arena.buffer_bytes);
  for (const int64_t bytes : memory.arena_bytes) memory.working_bytes += bytes;
}

}  // namespace

MemoryPlan PlanMemory(const Graph& graph, std::span<const LaunchPlan> plans, int64_t jobs) {
  constexpr int kUnplaced = -1;
  const std::vector<ValueId> holders = HoldersOf(graph);
  const auto bytes_of = [&](ValueId id) {
    return graph.values[id].spec.bytes() * graph.values[id].copies(jobs);
  };
  MemoryPlan memory;
  std::vector<int>& slot_of = memory.slot_of;
  slot_of.assign(graph.values.size(), kUnplaced);

  const std::vector<int> reads = CountReads(graph);
  for (ValueId input = 0; input < graph.input_count; ++input) {
    slot_of[input] = input;
    memory.input_used.push_back(reads[input] > 0);
    if (reads[input] > 0 && graph.values[input].kind == ValueKind::kPerJob) {
      memory.working_bytes += bytes_of(input);
    }
  }

  int slots = graph.input_count;
  for (const Graph::Output& output : graph.outputs) {
    const ValueId holder = holders[output.value];
    if (slot_of[holder] != kUnplaced) continue;
    slot_of[holder] = slots++;
    memory.working_bytes += memory.result_bytes.emplace_back(bytes_of(holder));
  }

  const int first_part = slots;
  std::vector<Lifetime> parts;
  for (int now = 0; now < std::ssize(graph.nodes); ++now) {
    const auto new_part = [&](int64_t bytes) {
      parts.push_back({bytes, now, now});
      return slots++;
    };
    for (const ValueId input : graph.nodes[now].inputs) {
      if (input == kAbsent || slot_of[input] < first_part) continue;
      parts[slot_of[input] - first_part].last = now;
    }
    for (const ValueId output : graph.nodes[now].outputs) {
      int& slot = slot_of[holders[output]];
      if (slot == kUnplaced) slot = new_part(bytes_of(output));
      slot_of[output] = slot;
    }
    std::vector<int>& scratch = memory.scratch_slots.emplace_back();
    for (const int64_t bytes : plans[now].scratch_bytes) scratch.push_back(new_part(bytes));
  }
  PlaceInArena(parts, first_part, memory);
  return memory;
}

}  // namespace opserve
