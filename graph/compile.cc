#include "graph/compile.h"

#include <numeric>

#include "graph/passes/passes.h"

namespace opserve {
namespace {

Graph WithoutDeadNodes(const Graph& graph) {
  std::vector<ValueId> inputs(graph.input_count);
  std::iota(inputs.begin(), inputs.end(), 0);
  return Subgraph(graph, inputs, graph.outputs);
}

// The constants that an output is, or that something other than a constant is computed from.
std::vector<Graph::Output> ConstantsInUse(const Graph& graph) {
  std::vector<Graph::Output> constants;
  std::vector<bool> listed(graph.values.size());
  const auto list = [&](ValueId id) {
    if (id == kAbsent || graph.values[id].kind != ValueKind::kConstant || listed[id]) return;
    listed[id] = true;
    constants.push_back({graph.values[id].name, id});
  };
  for (const Graph::Node& node : graph.nodes) {
    if (graph.values[node.outputs[0]].kind == ValueKind::kConstant) continue;
    for (const ValueId input : node.inputs) list(input);
  }
  for (const Graph::Output& output : graph.outputs) list(output.value);
  return constants;
}

CompiledGraph FoldConstants(const Graph& graph) {
  std::vector<ValueId> fold_inputs;
  std::vector<ValueId> run_inputs;
  for (ValueId id = 0; id < graph.input_count; ++id) {
    (graph.values[id].kind == ValueKind::kConstant ? fold_inputs : run_inputs).push_back(id);
  }
  const std::vector<Graph::Output> constants = ConstantsInUse(graph);
  for (const Graph::Output& constant : constants) run_inputs.push_back(constant.value);
  return {Subgraph(graph, fold_inputs, constants), Subgraph(graph, run_inputs, graph.outputs)};
}

}  // namespace

CompiledGraph CompileGraph(const Graph& graph, bool fuse) {
  Graph live = WithoutDeadNodes(graph);
  AssignKinds(live);
  if (fuse) {
    ChooseLayouts(live);
    FuseNeighbours(live);
  }
  PackWeights(live);
  return FoldConstants(live);
}

absl::StatusOr<Graph> BindGraph(Graph graph, std::span<const TensorSpec> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    graph.values[i].spec = inputs[i];
    graph.values[i].dims.assign(inputs[i].shape.begin(), inputs[i].shape.end());
  }
  for (const Graph::Node& node : graph.nodes) {
    absl::StatusOr<std::vector<Graph::Value>> results = InferResults(graph, node);
    if (!results.ok()) return AtNode(node, results.status());
    for (size_t i = 0; i < results->size(); ++i) {
      Graph::Value& value = graph.values[node.outputs[i]];
      value.spec = std::move((*results)[i].spec);
      value.dims = std::move((*results)[i].dims);
    }
  }
  return graph;
}

}  // namespace opserve
