// Builds the graph for one set of input lengths. The function of each ONNX operator calls it.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/builder.h"
#include "graph/stage.h"
#include "import/onnx/value.h"
#include "kernels/ops/map/functions.h"

namespace opserve::onnx {

// An operand of a map. A number has the type that the map computes in.
using Term = std::variant<Value, double>;

// Nodes that no output needs are dropped later, so they cost nothing.
class Lowering {
 public:
  explicit Lowering(GraphBuilder::SizeCheck check_size) : check_size_(std::move(check_size)) {}

  // Runs an operator that takes each operand as a dense tensor of its shape. An operand that is not
  // dense is copied first.
  std::vector<Value> Run(OpPtr op, const std::vector<std::optional<Value>>& operands);
  Value Run(const Operation& operation, const std::vector<std::optional<Value>>& operands);

  // Runs an operator that has the views of its operands among its attributes. It gets the whole
  // buffers that they view, and nothing is copied.
  std::vector<Value> RunOnViews(OpPtr op, const std::vector<std::optional<Value>>& operands);

  // A scalar function of operands that broadcast. The result has the type of the last operand that
  // is a tensor, or bool for a comparison, and is laid out like the largest. Neighbouring maps
  // become one launch. Small known operands give a known result.
  Value Map(Fn function, const std::vector<Term>& operands, std::optional<DType> type = {});
  Value Cast(const Value& x, DType type);
  // Unlike Cast, it makes a new node each time, which its reader can then take into its own launch.
  Value CastForOneReader(const Value& x, DType type);

  // The same elements, alone in a buffer in row-major order. It copies them at most once.
  Value Dense(const Value& x);
  // A view if strides can express it.
  Value Reshape(const Value& x, const Shape& shape);
  Value Concat(const std::vector<Value>& parts, int64_t axis);

  // Known constants.
  Value Literal(Tensor tensor);
  Value Ints(const std::vector<int64_t>& values);  // s64, of rank 1.
  Value Full(DType type, const Shape& shape, const Scalar& value);
  Value Iota(int64_t length);  // 0 to length - 1, as s64.

  // For the walk through a model's nodes.

  // Errors in the nodes that are added from now on start with it.
  void set_label(std::string label) { label_ = std::move(label); }
  Value Input(std::string name, const TensorSpec& spec);
  Value Weights(const TensorSpec& spec, ConstantSource source);
  // The graph that computes `outputs` from all inputs, and the constants that it needs.
  Stage Finish(const std::vector<std::pair<std::string, Value>>& outputs);
  // Ends a stage. Its outputs are `question`, and the buffers of the `live` values that are not
  // constant. Those buffers are the inputs from now on.
  Stage Cut(const Value& question, const std::vector<Value>& live);

 private:
  ValueId Define(Graph::Value value);
  Value ValueOf(ValueId id, std::optional<Bytes> contents = {}) const;
  // A value of the graph with the shape and the elements of x.
  ValueId TensorOf(const Value& x);
  // An equal node is added only once, if `shares_nodes_`.
  std::vector<Value> AddNode(OpPtr op, std::vector<ValueId> inputs);
  Stage StageOf(std::vector<Graph::Output> outputs) const;

  GraphBuilder::SizeCheck check_size_;
  int64_t description_bytes_ = 0;
  Graph graph_;  // Its inputs are not yet its first values.
  std::vector<ValueId> inputs_;
  std::vector<std::pair<ValueId, ConstantSource>> constants_;
  absl::flat_hash_map<std::string, std::vector<Value>> made_;  // By how they are made.
  bool shares_nodes_ = true;
  std::string label_;
};

}  // namespace opserve::onnx
