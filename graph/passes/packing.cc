#include "graph/passes/passes.h"
#include "graph/pattern.h"

namespace opserve {
namespace {

bool RunsForEachBatch(const Graph& graph, const Graph::Node& node) {
  return graph.values[node.outputs[0]].kind != ValueKind::kConstant;
}

// conv(x, weights) = conv'(x, reorder(weights))
std::vector<Graph::Node> PackOperand(const Graph& graph, Match match) {
  Graph::Node reader = *match[0];
  const std::optional<Packing> packing = reader.op->Pack(OperandsOf(graph, reader));
  if (!packing) return {};
  ValueId& weights = reader.inputs[packing->operand];
  if (graph.values[weights].kind != ValueKind::kConstant) return {};
  std::vector<Graph::Node> nodes;
  for (const Operation& step : packing->steps) {
    nodes.push_back({reader.label, MakeOp(step), {weights}});
    weights = kPrevious;
  }
  reader.op = packing->op;
  nodes.push_back(std::move(reader));
  return nodes;
}

}  // namespace

void PackWeights(Graph& graph) {
  static const std::vector<Rule> kRules = {{Pattern::Node(RunsForEachBatch), PackOperand}};
  Rewrite(kRules, graph);
}

}  // namespace opserve
