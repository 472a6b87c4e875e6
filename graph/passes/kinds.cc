#include <algorithm>
#include <ranges>

#include "graph/passes/passes.h"

namespace opserve {

void AssignKinds(Graph& graph) {
  std::vector<bool> feeds_weights(graph.values.size());
  for (const Graph::Node& node : graph.nodes | std::views::reverse) {
    const bool makes_weights =
        std::ranges::any_of(node.outputs, [&](ValueId y) -> bool { return feeds_weights[y]; });
    for (size_t i = 0; i < node.operands().size(); ++i) {
      const bool weights = OperandAt(node.op->signature(), i)->role != OperandRole::kData;
      if (node.inputs[i] != kAbsent && (weights || makes_weights)) {
        feeds_weights[node.inputs[i]] = true;
      }
    }
  }
  for (ValueId input = 0; input < graph.input_count; ++input) {
    ValueKind& kind = graph.values[input].kind;
    if (feeds_weights[input]) kind = std::min(kind, ValueKind::kCommon);
  }
  for (const Graph::Node& node : graph.nodes) {
    ValueKind kind = ValueKind::kConstant;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) kind = std::max(kind, graph.values[input].kind);
    }
    for (const ValueId output : node.outputs) graph.values[output].kind = kind;
  }
}

}  // namespace opserve
