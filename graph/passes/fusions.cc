#include <algorithm>

#include "graph/passes/passes.h"
#include "graph/pattern.h"

namespace opserve {
namespace {

bool AnyNode(const Graph&, const Graph::Node&) { return true; }

bool HasOneInput(const Graph&, const Graph::Node& node) { return node.inputs.size() == 1; }

// conv(pad(x)) = conv'(x)
std::vector<Graph::Node> Absorb(const Graph& graph, Match match) {
  const ValueId x = match[1]->inputs[0];
  OpPtr both = match[0]->op->Absorb(*match[1]->op, graph.values[x].spec);
  if (both == nullptr) return {};
  Graph::Node node = *match[0];
  node.op = std::move(both);
  node.inputs[0] = x;
  return {node};
}

// f(a, g(b, c)) = f'(a, b, c). What changes less often than `f` is better computed apart.
std::vector<Graph::Node> Inline(const Graph& graph, Match match) {
  Graph::Node node = *match[0];
  const Graph::Node& producer = *match[1];
  const ValueId between = producer.outputs[0];
  if (graph.values[between].kind != graph.values[node.outputs[0]].kind) return {};
  const auto operand = std::ranges::find(node.inputs, between);
  node.op = node.op->Inline(operand - node.inputs.begin(), *producer.op);
  if (node.op == nullptr) return {};
  node.inputs.erase(operand);
  node.inputs.insert(node.inputs.end(), producer.inputs.begin(), producer.inputs.end());
  return {node};
}

// An epilogue reads its operand at the place that it writes, so nothing may be broadcast.
bool CanBeEpilogue(const Graph& graph, const Graph::Node& node) {
  if (node.inputs.size() != 2 || node.epilogue || node.inputs[1] == kAbsent) return false;
  const Graph::Value& a = graph.values[node.inputs[0]];
  const Graph::Value& b = graph.values[node.inputs[1]];
  return a.spec == b.spec && a.dims == b.dims && a.kind == b.kind &&
         node.op->AsEpilogue(OperandsOf(graph, node));
}

bool TakesEpilogue(const Graph& graph, const Graph::Node& node) {
  return !node.epilogue && node.op->TakesEpilogue(OperandsOf(graph, node));
}

// conv(x) + other = conv'(x, other)
std::vector<Graph::Node> AttachEpilogue(const Graph& graph, Match match) {
  const Graph::Node& last = *match[0];
  Graph::Node node = *match[1];
  node.inputs.push_back(last.inputs[last.inputs[0] == node.outputs[0] ? 1 : 0]);
  node.epilogue = last.op->AsEpilogue(OperandsOf(graph, last));
  return {node};
}

}  // namespace

void FuseNeighbours(Graph& graph) {
  using P = Pattern;
  static const std::vector<Rule> kRules = {
      {P::Node(AnyNode, {P::Node(HasOneInput)}), Absorb},
      {P::Node(AnyNode, {P::Node(AnyNode)}), Inline},
      {P::Node(AnyNode, {P::Value(), P::Node(AnyNode)}), Inline},
      {P::Node(AnyNode, {P::Value(), P::Value(), P::Node(AnyNode)}), Inline},
      {P::Node(CanBeEpilogue, {P::Node(TakesEpilogue)}), AttachEpilogue},
      {P::Node(CanBeEpilogue, {P::Value(), P::Node(TakesEpilogue)}), AttachEpilogue},
  };
  Rewrite(kRules, graph);
}

}  // namespace opserve
