#include "server/plan/graph.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/plan/passes.h"

namespace opserve {
namespace {

// Turns names into values, one step at a time.
class GraphBuilder {
 public:
  absl::Status AddInput(const GraphInput& input) {
    if (input.name.empty()) return Invalid("input ", graph_.input_count + 1, " has no name");
    ASSIGN_OR_RETURN(TensorSpec spec, CheckSpec(Printable(input.name), input.spec));
    ++graph_.input_count;
    return Define({input.name, std::move(spec), input.resident});
  }

  absl::Status AddStep(const Step& step, const std::string& output, Graph::Node& node) {
    const OperatorInfo& info = InfoOf(step.operation);
    if (output.empty()) return Invalid(info.name, ": its output needs a name");
    if (step.inputs.size() > info.operands.size()) {
      return Invalid(info.name, ": it takes at most ", info.operands.size(), " inputs, not ",
                     step.inputs.size());
    }
    node.operation = step.operation;
    for (size_t i = 0; i < step.inputs.size(); ++i) {
      const std::string& name = step.inputs[i];
      node.inputs.push_back(Graph::kAbsent);
      node.operands.emplace_back();
      if (name.empty()) continue;
      const auto found = names_.find(name);
      if (found == names_.end()) {
        return Invalid(info.name, ": ", info.operands[i].name, " is \"", Printable(name),
                       "\", which is neither an input nor the output of an earlier step");
      }
      node.inputs.back() = found->second;
      node.operands.back() = graph_.values[found->second].spec;
    }
    ASSIGN_OR_RETURN(TensorSpec spec, OutputOf(node.operation, node.operands));
    node.output = static_cast<int>(graph_.values.size());
    RETURN_IF_ERROR(Define({output, std::move(spec)}));
    graph_.nodes.push_back(node);
    return absl::OkStatus();
  }

  absl::StatusOr<Graph> Finish(std::vector<std::string> outputs) && {
    if (outputs.empty()) outputs.push_back(graph_.values.back().name);
    absl::flat_hash_set<int> wanted;
    for (std::string& name : outputs) {
      const auto found = names_.find(name);
      if (found == names_.end()) {
        return Invalid("the output \"", Printable(name),
                       "\" is neither an input nor the output of a step");
      }
      const int value = found->second;
      if (!wanted.insert(value).second) {
        return Invalid("the output \"", Printable(name), "\" is asked for twice");
      }
      graph_.outputs.push_back({std::move(name), graph_.values[value].spec, value});
    }
    return std::move(graph_);
  }

 private:
  absl::Status Define(Graph::Value value) {
    if (!names_.emplace(value.name, graph_.values.size()).second) {
      return Invalid("two tensors are named \"", Printable(value.name), "\"");
    }
    graph_.values.push_back(std::move(value));
    return absl::OkStatus();
  }

  Graph graph_;
  absl::flat_hash_map<std::string, int> names_;
};

absl::StatusOr<Graph> Validate(const Pipeline& pipeline, std::span<const GraphInput> inputs) {
  GraphBuilder builder;
  for (const GraphInput& input : inputs) RETURN_IF_ERROR(builder.AddInput(input));
  const size_t count = pipeline.steps.size();
  for (size_t i = 0; i < count; ++i) {
    const Step& step = pipeline.steps[i];
    const std::string output = step.output.empty() && i + 1 == count ? "y" : step.output;
    Graph::Node node;
    if (count > 1) node.label = absl::StrCat("step ", i + 1, " \"", Printable(output), "\"");
    const absl::Status added = builder.AddStep(step, output, node);
    if (!added.ok()) return AtNode(node, added);
  }
  return std::move(builder).Finish(pipeline.outputs);
}

absl::Status CheckSizes(const Graph& graph, const Limits& limits) {
  for (const Graph::Value& input : std::span(graph.values).first(graph.input_count)) {
    RETURN_IF_ERROR(CheckTensorSize(input.name, input.spec.bytes(), limits));
  }
  for (const Graph::Node& node : graph.nodes) {
    const TensorSpec& y = graph.values[node.output].spec;
    const std::string name = absl::StrCat(InfoOf(node.operation).name, ": y ", ToString(y.shape));
    RETURN_IF_ERROR(AtNode(node, CheckTensorSize(name, y.bytes(), limits)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Graph> BuildGraph(const Pipeline& pipeline, std::span<const GraphInput> inputs,
                                 const Limits& limits, bool fuse) {
  if (pipeline.steps.empty()) return Invalid("the pipeline has no steps");
  if (std::ssize(pipeline.steps) > limits.max_steps) {
    return OverLimit(absl::StrCat("the pipeline has ", pipeline.steps.size(), " steps"), limits,
                     &Limits::max_steps);
  }
  ASSIGN_OR_RETURN(Graph graph, Validate(pipeline, inputs));
  RemoveDeadNodes(graph);
  if (fuse) FuseNeighbours(graph);
  RemoveViews(graph);
  MarkValues(graph);
  RETURN_IF_ERROR(CheckSizes(graph, limits));
  for (const Graph::Node& node : graph.nodes) {
    graph.arithmetic += ArithmeticOf(node.operation, node.operands, graph.values[node.output].spec);
  }
  return graph;
}

absl::Status AtNode(const Graph::Node& node, const absl::Status& error) {
  return node.label.empty() ? error : WithContext(node.label, error);
}

}  // namespace opserve
