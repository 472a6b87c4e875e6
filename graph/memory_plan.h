// Where each value of a batch lies.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace opserve {

// A slot is a buffer. They are numbered in this order: the graph's inputs, which bring their own;
// the results that are outputs; the buffers of the arena. A view has the slot of what it views.
struct MemoryPlan {
  std::vector<int> slot_of;                     // For each value.
  std::vector<std::vector<int>> scratch_slots;  // For each node.
  std::vector<bool> input_used;
  // A response may hold an output's buffer for long, so outputs stay out of the arena.
  std::vector<int64_t> result_bytes;
  std::vector<int64_t> arena_bytes;
  int64_t working_bytes = 0;  // Of the results, the arena, and the inputs that are per job.
};

// `plans` has the launches of each node for so many jobs.
MemoryPlan PlanMemory(const Graph& graph, std::span<const LaunchPlan> plans, int64_t jobs);

}  // namespace opserve
