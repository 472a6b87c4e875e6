#include "graph/builder.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {

int64_t DescriptionBytes(const Graph::Value& value) {
  constexpr int64_t kFixed = 256;
  constexpr int64_t kBytesPerPair = sizeof(float) + sizeof(int64_t);
  return kFixed + std::ssize(value.name) +
         kBytesPerPair * std::ssize(value.spec.quantization.scale);
}

absl::Status GraphBuilder::AddInput(Graph::Value input) {
  if (input.name.empty()) return Invalid("input ", graph_.input_count + 1, " has no name");
  ASSIGN_OR_RETURN(input.spec, CheckSpec(Printable(input.name), std::move(input.spec)));
  if (input.dims.empty()) input.dims.assign(input.spec.shape.begin(), input.spec.shape.end());
  ++graph_.input_count;
  return Define(std::move(input));
}

absl::Status GraphBuilder::AddNode(Graph::Node node, std::span<const std::string> names) {
  node.inputs.resize(std::max(node.inputs.size(), node.op->signature().size()), kAbsent);
  for (const ValueId input : node.inputs) {
    if (input != kAbsent) RETURN_IF_ERROR(Count(graph_.values[input]));
  }
  ASSIGN_OR_RETURN(std::vector<Graph::Value> results, InferResults(graph_, node));
  if (names.size() != results.size()) {
    return Invalid(node.op->name(), ": it has ", results.size(), " outputs, not ", names.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (names[i].empty()) return Invalid(node.op->name(), ": its output needs a name");
    results[i].name = names[i];
    node.outputs.push_back(static_cast<ValueId>(graph_.values.size()));
    RETURN_IF_ERROR(Define(std::move(results[i])));
  }
  graph_.nodes.push_back(std::move(node));
  return absl::OkStatus();
}

std::optional<ValueId> GraphBuilder::Find(const std::string& name) const {
  const auto found = names_.find(name);
  return found == names_.end() ? std::nullopt : std::optional(found->second);
}

absl::Status GraphBuilder::Count(const Graph::Value& value) {
  return check_size_(bytes_ += DescriptionBytes(value));
}

absl::Status GraphBuilder::Define(Graph::Value value) {
  RETURN_IF_ERROR(Count(value));
  if (!names_.emplace(value.name, graph_.values.size()).second) {
    return Invalid("two tensors are named \"", Printable(value.name), "\"");
  }
  graph_.values.push_back(std::move(value));
  return absl::OkStatus();
}

absl::Status SelectOutputs(std::span<const std::string> names, Graph& graph) {
  absl::flat_hash_map<absl::string_view, ValueId> values;
  for (const Graph::Value& value : graph.values) values.emplace(value.name, values.size());
  absl::flat_hash_set<ValueId> chosen;
  std::vector<Graph::Output> outputs;
  for (const std::string& name : names) {
    const auto found = values.find(name);
    if (found == values.end()) {
      return Invalid("the output \"", Printable(name),
                     "\" is neither an input nor the output of a step");
    }
    if (!chosen.insert(found->second).second) {
      return Invalid("the output \"", Printable(name), "\" is asked for twice");
    }
    outputs.push_back({name, found->second});
  }
  graph.outputs = std::move(outputs);
  return absl::OkStatus();
}

}  // namespace opserve
