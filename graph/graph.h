// A computation as values and the nodes that make them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/operators.h"

namespace opserve {

using ValueId = int;
inline constexpr ValueId kAbsent = -1;  // An optional operand that is left out.

// How often a value changes. A result is of the last of these kinds that any of its inputs is.
enum class ValueKind {
  kConstant,  // A model's weights, and what is computed from them alone.
  kCommon,    // A batch has one of it: a stored tensor, or a request's weights.
  kPerJob,
};

// Always valid: each node reads only inputs and the results of earlier nodes, and has passed
// Invoke.
struct Graph {
  struct Value {
    std::string name;
    TensorSpec spec;  // Of one job. Where a length is symbolic, it holds an example.
    Dims dims = {};
    ValueKind kind = ValueKind::kPerJob;

    // How many tensors its buffer holds, in a batch of `jobs`.
    int64_t copies(int64_t jobs) const { return kind == ValueKind::kPerJob ? jobs : 1; }
  };

  struct Node {
    std::string label;  // How errors name it. Empty if it is the only one.
    OpPtr op;
    std::vector<ValueId> inputs;  // One for each operand, and then that of the epilogue.
    std::vector<ValueId> outputs = {};
    Epilogue epilogue = {};

    std::span<const ValueId> operands() const {
      return std::span(inputs).first(inputs.size() - (epilogue ? 1 : 0));
    }
  };

  struct Output {
    std::string name;
    ValueId value;
  };

  std::vector<Value> values;  // The inputs come first.
  int input_count = 0;
  std::vector<Node> nodes;
  std::vector<Output> outputs;

  std::span<const Value> inputs() const { return std::span(values).first(input_count); }
  const TensorSpec& output_spec(size_t index) const { return values[outputs[index].value].spec; }
};

Operands OperandsOf(const Graph& graph, const Graph::Node& node);

// What `node` computes for a batch. If it reads nothing that is per job, it runs once for all jobs.
Invocation InvocationOf(const Graph& graph, const Graph::Node& node, int64_t jobs);

// Validates `node` on its inputs, and describes its results, which have no names yet.
absl::StatusOr<std::vector<Graph::Value>> InferResults(const Graph& graph, const Graph::Node& node);

// For each value, how many operands and outputs it is.
std::vector<int> CountReads(const Graph& graph);

// The part of `graph` that computes `outputs` from `inputs`. Those can be any of its values, but
// must include each input of `graph` that is still needed.
Graph Subgraph(const Graph& graph, std::span<const ValueId> inputs,
               std::vector<Graph::Output> outputs);

// Equal for graphs that compute the same from the same inputs, whatever their names.
std::string StructureOf(const Graph& graph);

// `error`, led by the label of the node that it is about.
absl::Status AtNode(const Graph::Node& node, const absl::Status& error);

// `error` without what AtNode has added.
absl::Status Unlabelled(const absl::Status& error);

}  // namespace opserve
