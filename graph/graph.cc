#include "graph/graph.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "core/status_macros.h"
#include "kernels/key.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

constexpr absl::string_view kUnlabelledKey = "opserve/unlabelled";

// For each node, whether `outputs` depend on it. They depend on nothing through a `given` value.
std::vector<bool> NeededNodes(const Graph& graph, std::span<const ValueId> given,
                              std::span<const Graph::Output> outputs) {
  std::vector<bool> is_given(graph.values.size());
  for (const ValueId value : given) is_given[value] = true;
  std::vector<bool> read(graph.values.size());
  for (const Graph::Output& output : outputs) read[output.value] = true;
  std::vector<bool> needed(graph.nodes.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const auto wanted = [&](ValueId value) { return read[value] && !is_given[value]; };
    needed[i] = std::ranges::any_of(graph.nodes[i].outputs, wanted);
    if (!needed[i]) continue;
    for (const ValueId input : graph.nodes[i].inputs) {
      if (input != kAbsent) read[input] = true;
    }
  }
  return needed;
}

}  // namespace

Operands OperandsOf(const Graph& graph, const Graph::Node& node) {
  Operands operands;
  operands.reserve(node.inputs.size());
  for (const ValueId input : node.operands()) {
    operands.push_back(input == kAbsent ? std::nullopt : std::optional(graph.values[input].spec));
  }
  return operands;
}

Invocation InvocationOf(const Graph& graph, const Graph::Node& node, int64_t jobs) {
  const Graph::Value& y = graph.values[node.outputs[0]];
  Invocation call{OperandsOf(graph, node), {}, y.copies(jobs), {}, node.epilogue};
  for (const ValueId output : node.outputs) call.outputs.push_back(graph.values[output].spec);
  for (size_t i = 0; i < call.operands.size(); ++i) {
    const bool is_data = OperandAt(node.op->signature(), i)->role == OperandRole::kData;
    const bool common = call.operands[i] && y.kind == ValueKind::kPerJob &&
                        graph.values[node.inputs[i]].kind != ValueKind::kPerJob;
    call.per_job.push_back(is_data && !common);
  }
  return call;
}

absl::StatusOr<std::vector<Graph::Value>> InferResults(const Graph& graph,
                                                       const Graph::Node& node) {
  ASSIGN_OR_RETURN(Invocation call, Invoke(*node.op, OperandsOf(graph, node)));
  ValueKind kind = ValueKind::kConstant;
  bool known = true;
  for (const ValueId input : node.inputs) {
    if (input == kAbsent) continue;
    kind = std::max(kind, graph.values[input].kind);
    known = known && std::ranges::all_of(graph.values[input].dims, &Dim::known);
  }
  std::vector<Dims> lengths;
  if (known) {
    for (const TensorSpec& y : call.outputs) lengths.emplace_back(y.shape.begin(), y.shape.end());
  } else {
    std::vector<Dims> operands(call.operands.size());
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (node.inputs[i] != kAbsent) operands[i] = graph.values[node.inputs[i]].dims;
    }
    lengths = node.op->InferLengths(operands);
  }
  std::vector<Graph::Value> results;
  results.reserve(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    results.push_back({"", std::move(call.outputs[i]), std::move(lengths[i]), kind});
  }
  return results;
}

std::vector<int> CountReads(const Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const Graph::Output& output : graph.outputs) ++reads[output.value];
  for (const Graph::Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) ++reads[input];
    }
  }
  return reads;
}

Graph Subgraph(const Graph& graph, std::span<const ValueId> inputs,
               std::vector<Graph::Output> outputs) {
  Graph part;
  std::vector<ValueId> renamed(graph.values.size(), kAbsent);
  const auto define = [&](ValueId value) {
    part.values.push_back(graph.values[value]);
    return renamed[value] = static_cast<ValueId>(part.values.size()) - 1;
  };
  for (const ValueId input : inputs) define(input);
  part.input_count = static_cast<int>(inputs.size());
  const std::vector<bool> needed = NeededNodes(graph, inputs, outputs);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (!needed[i]) continue;
    Graph::Node& node = part.nodes.emplace_back(graph.nodes[i]);
    for (ValueId& input : node.inputs) {
      if (input != kAbsent) input = renamed[input];
    }
    for (ValueId& output : node.outputs) output = define(output);
  }
  for (Graph::Output& output : outputs) output.value = renamed[output.value];
  part.outputs = std::move(outputs);
  return part;
}

std::string StructureOf(const Graph& graph) {
  KeyWriter key;
  key.Add(graph.input_count, graph.nodes.size());
  for (const Graph::Value& input : graph.inputs()) key.Add(input.spec, input.kind);
  for (const Graph::Node& node : graph.nodes) {
    key.Add(node.op->Key(), node.inputs, node.outputs, node.epilogue.kind,
            node.epilogue.activation);
  }
  for (const Graph::Output& output : graph.outputs) key.Add(output.value);
  return key.Take();
}

absl::Status AtNode(const Graph::Node& node, const absl::Status& error) {
  if (node.label.empty() || error.ok()) return error;
  absl::Status labelled = WithContext(node.label, error);
  labelled.SetPayload(kUnlabelledKey, absl::Cord(error.message()));
  return labelled;
}

absl::Status Unlabelled(const absl::Status& error) {
  const auto message = error.GetPayload(kUnlabelledKey);
  return message ? WithReason({error.code(), std::string(*message)}, ReasonOf(error)) : error;
}

}  // namespace opserve
