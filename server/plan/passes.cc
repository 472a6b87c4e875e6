#include "server/plan/passes.h"

#include <numeric>
#include <ranges>

namespace opserve {
namespace {

// How often each value is read, by a node or as an output.
std::vector<int> CountReads(const Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const Graph::Output& output : graph.outputs) ++reads[output.value];
  for (const Graph::Node& node : graph.nodes | std::views::reverse) {
    if (reads[node.output] == 0) continue;  // What a dead node reads does not count.
    for (const int input : node.inputs) {
      if (input != Graph::kAbsent) ++reads[input];
    }
  }
  return reads;
}

}  // namespace

void RemoveDeadNodes(Graph& graph) {
  const std::vector<int> reads = CountReads(graph);
  std::erase_if(graph.nodes, [&](const Graph::Node& node) { return reads[node.output] == 0; });
}

void FuseNeighbours(Graph& graph) {
  const std::vector<int> reads = CountReads(graph);
  std::vector<const Graph::Node*> producers(graph.values.size());
  for (Graph::Node& second : graph.nodes) {
    while (const Graph::Node* first = producers[second.inputs[0]]) {
      if (reads[first->output] > 1 || first->inputs.size() > 1) break;
      std::optional<Operation> both = Fuse(first->operation, *first->operands[0], second.operation);
      if (!both) break;
      second.operation = *std::move(both);
      second.inputs[0] = first->inputs[0];
      second.operands[0] = first->operands[0];
    }
    producers[second.output] = &second;
  }
  RemoveDeadNodes(graph);
}

void RemoveViews(Graph& graph) {
  std::vector<int> viewed(graph.values.size());
  std::iota(viewed.begin(), viewed.end(), 0);
  for (Graph::Node& node : graph.nodes) {
    for (int& input : node.inputs) {
      if (input != Graph::kAbsent) input = viewed[input];
    }
    if (IsView(node.operation)) viewed[node.output] = node.inputs[0];
  }
  for (Graph::Output& output : graph.outputs) output.value = viewed[output.value];
  std::erase_if(graph.nodes, [](const Graph::Node& node) { return IsView(node.operation); });
}

void MarkValues(Graph& graph) {
  std::vector<Graph::Value>& values = graph.values;
  const std::vector<int> reads = CountReads(graph);
  for (size_t i = 0; i < values.size(); ++i) values[i].used = reads[i] > 0;

  // Backwards: weights, and what they are computed from.
  for (const Graph::Node& node : graph.nodes | std::views::reverse) {
    for (size_t i = values[node.output].shared ? 0 : 1; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != Graph::kAbsent) values[node.inputs[i]].shared = true;
    }
  }
  // Forwards: all weights are shared by now, so a result is shared if x is.
  for (const Graph::Node& node : graph.nodes) {
    values[node.output].shared = values[node.inputs[0]].shared;
  }
}

}  // namespace opserve
