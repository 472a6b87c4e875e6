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

constexpr int64_t kInputsPerStep = 8;  // More than any operator takes.

int64_t DescriptionBytes(const TensorSpec& spec) {
  constexpr int64_t kFixed = 256;
  constexpr int64_t kBytesPerPair = sizeof(float) + sizeof(int64_t);
  return kFixed + kBytesPerPair * std::ssize(spec.quantization.scale);
}

absl::Status CheckPlanSize(const Graph& graph, const Limits& limits) {
  if (graph.plan_bytes <= limits.max_plan_bytes) return absl::OkStatus();
  return OverLimit(absl::StrCat("the descriptions and tables of the plan take at least ",
                                graph.plan_bytes, " bytes"),
                   limits, &Limits::max_plan_bytes);
}

// Turns names into values, one step at a time.
class GraphBuilder {
 public:
  explicit GraphBuilder(const Limits& limits) : limits_(limits) {}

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
      RETURN_IF_ERROR(Count(name, *node.operands.back()));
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
      RETURN_IF_ERROR(Count(name, graph_.values[value].spec));
      graph_.outputs.push_back({std::move(name), graph_.values[value].spec, value});
    }
    return std::move(graph_);
  }

 private:
  // Each step has its own copies, so a short request can ask for a long list of scales many times.
  absl::Status Count(const std::string& name, const TensorSpec& spec) {
    graph_.plan_bytes += std::ssize(name) + DescriptionBytes(spec);
    return CheckPlanSize(graph_, limits_);
  }

  absl::Status Define(Graph::Value value) {
    RETURN_IF_ERROR(Count(value.name, value.spec));
    if (!names_.emplace(value.name, graph_.values.size()).second) {
      return Invalid("two tensors are named \"", Printable(value.name), "\"");
    }
    graph_.values.push_back(std::move(value));
    return absl::OkStatus();
  }

  const Limits& limits_;
  Graph graph_;
  absl::flat_hash_map<std::string, int> names_;
};

absl::StatusOr<Graph> Validate(const Pipeline& pipeline, std::span<const GraphInput> inputs,
                               const Limits& limits) {
  GraphBuilder builder(limits);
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
  if (std::ssize(inputs) / kInputsPerStep > limits.max_steps) {
    return OverLimit(absl::StrCat("the pipeline has ", inputs.size(), " inputs, enough for ",
                                  inputs.size() / kInputsPerStep, " steps"),
                     limits, &Limits::max_steps);
  }
  ASSIGN_OR_RETURN(Graph graph, Validate(pipeline, inputs, limits));
  RemoveDeadNodes(graph);
  if (fuse) FuseNeighbours(graph);
  RemoveViews(graph);
  MarkValues(graph);
  RETURN_IF_ERROR(CheckSizes(graph, limits));
  for (Graph::Node& node : graph.nodes) {
    node.arithmetic = ArithmeticOf(node.operation, node.operands, graph.values[node.output].spec);
    graph.arithmetic += node.arithmetic;
    graph.plan_bytes += TableBytesOf(node.operation, node.operands);
  }
  RETURN_IF_ERROR(CheckPlanSize(graph, limits));
  if (graph.arithmetic > static_cast<double>(limits.max_arithmetic)) {
    return OverLimit(absl::StrCat("the request takes ", graph.arithmetic, " operations"), limits,
                     &Limits::max_arithmetic);
  }
  return graph;
}

absl::Status AtNode(const Graph::Node& node, const absl::Status& error) {
  return node.label.empty() ? error : WithContext(node.label, error);
}

}  // namespace opserve
