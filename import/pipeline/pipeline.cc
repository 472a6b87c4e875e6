#include "import/pipeline/pipeline.h"

#include <algorithm>
#include <array>

#include "core/printable.h"
#include "core/status_macros.h"
#include "graph/compile.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// A graph needs an example of each open length: a window needs some room, and a reshape a multiple.
constexpr std::array<int64_t, 7> kExampleLengths{32, 96, 224, 480, 720, 1024, 1};

struct Example {
  int64_t first;  // For a first axis.
  int64_t other;
};

absl::Status AddStep(const Step& step, const std::string& output, Graph::Node node,
                     GraphBuilder& builder) {
  const OperatorInfo& info = InfoOf(step.operation);
  if (!step.inputs.empty() && OperandAt(info.operands, step.inputs.size() - 1) == nullptr) {
    return Invalid(info.name, ": it takes at most ", info.operands.size(), " inputs, not ",
                   step.inputs.size());
  }
  for (const std::string& name : step.inputs) {
    const std::optional<ValueId> input = name.empty() ? kAbsent : builder.Find(name);
    if (!input) {
      return Invalid(info.name, ": ", OperandName(info.operands, node.inputs.size()), " is \"",
                     Printable(name),
                     "\", which is neither an input nor the output of an earlier step");
    }
    node.inputs.push_back(*input);
  }
  return builder.AddNode(std::move(node), {&output, 1});
}

std::vector<Graph::Value> InputsOf(const ModelFile& file, Example example) {
  std::vector<Graph::Value> inputs;
  for (const Port& port : file.inputs) {
    Graph::Value input{port.name, port.spec};
    for (int64_t& length : input.spec.shape) {
      const size_t axis = input.dims.size();
      input.dims.push_back(length == -1 ? Dim::Symbol(absl::StrCat(inputs.size(), " ", axis))
                                        : Dim(length));
      if (length == -1) length = axis == 0 ? example.first : example.other;
    }
    inputs.push_back(std::move(input));
  }
  for (const auto& [name, tensor] : file.weights) {
    inputs.push_back({name, tensor.spec, {}, ValueKind::kConstant});
  }
  return inputs;
}

bool HasOpenInnerAxis(const Port& port) {
  const Shape& shape = port.spec.shape;
  return shape.size() > 1 && std::find(shape.begin() + 1, shape.end(), -1) != shape.end();
}

bool HasOpenFirstAxis(const Port& port) { return port.spec.rank() > 0 && port.spec.shape[0] == -1; }

// In the order in which to try them. A first axis mostly counts samples, so it gets 1 if it can.
std::vector<Example> ExamplesFor(const ModelFile& file) {
  std::vector<Example> examples;
  for (const int64_t length : kExampleLengths) {
    examples.push_back({1, length});
    if (std::ranges::none_of(file.inputs, HasOpenInnerAxis)) break;
  }
  if (std::ranges::none_of(file.inputs, HasOpenFirstAxis)) return examples;
  for (const int64_t length : kExampleLengths) {
    if (length > 1) examples.push_back({length, length});
  }
  return examples;
}

// A node with an empty result launches nothing, so running it would not build its programs.
bool HasEmptyResult(const Graph& graph) {
  return std::ranges::any_of(std::span(graph.values).subspan(graph.input_count),
                             [](const Graph::Value& value) { return value.spec.elements() == 0; });
}

absl::StatusOr<Graph> ImportWithExamples(const ModelFile& file,
                                         const GraphBuilder::SizeCheck& check_size) {
  std::optional<Graph> first_valid;
  absl::Status first_error;
  for (const Example example : ExamplesFor(file)) {
    absl::StatusOr<Graph> graph =
        ImportPipeline(file.pipeline, InputsOf(file, example), check_size);
    if (graph.ok() && !HasEmptyResult(*graph)) return graph;
    if (graph.ok() && !first_valid) first_valid = *graph;
    first_error.Update(graph.status());
  }
  if (first_valid) return *std::move(first_valid);
  if (std::ranges::none_of(file.inputs, HasOpenInnerAxis)) return first_error;
  return WithContext(absl::StrCat("with ", kExampleLengths[0], " for each -1 after a first axis"),
                     first_error);
}

}  // namespace

absl::StatusOr<Graph> ImportPipeline(const Pipeline& pipeline, std::span<const Graph::Value> inputs,
                                     const GraphBuilder::SizeCheck& check_size) {
  if (pipeline.steps.empty() && pipeline.outputs.empty())
    return Invalid("the pipeline has no steps");
  GraphBuilder builder(check_size);
  for (const Graph::Value& input : inputs) RETURN_IF_ERROR(builder.AddInput(input));
  const size_t count = pipeline.steps.size();
  std::string output;
  for (size_t i = 0; i < count; ++i) {
    const Step& step = pipeline.steps[i];
    output = step.output.empty() && i + 1 == count ? "y" : step.output;
    Graph::Node node{"", MakeOp(step.operation), {}};
    if (count > 1) node.label = absl::StrCat("step ", i + 1, " \"", Printable(output), "\"");
    RETURN_IF_ERROR(AtNode(node, AddStep(step, output, node, builder)));
  }
  Graph graph = std::move(builder).Take();
  RETURN_IF_ERROR(
      SelectOutputs(pipeline.outputs.empty() ? std::vector{output} : pipeline.outputs, graph));
  return graph;
}

absl::StatusOr<Graph> ImportModel(const ModelFile& file,
                                  const GraphBuilder::SizeCheck& check_size) {
  if (file.inputs.empty()) return Invalid("it declares no inputs");
  ASSIGN_OR_RETURN(Graph graph, ImportWithExamples(file, check_size));
  // A model that claims to take any number of samples may well have been written for one.
  std::vector<TensorSpec> doubled;
  int64_t samples = 2;
  for (const Graph::Value& input : graph.inputs().first(file.inputs.size())) {
    doubled.push_back(input.spec);
    if (!input.dims.empty() && !input.dims[0].known()) samples = doubled.back().shape[0] *= 2;
  }
  const absl::StatusOr<Graph> bound = BindGraph(graph, doubled);
  if (!bound.ok()) return WithContext(absl::StrCat("with ", samples, " samples"), bound.status());
  return graph;
}

}  // namespace opserve
