// The nodes, constants and stages of a lowering. Its maps and its copies have files of their own.
#include "import/onnx/lowering.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "import/onnx/refusal.h"
#include "import/onnx/storage.h"
#include "kernels/common/planning.h"
#include "kernels/key.h"
#include "kernels/operators.h"
#include "kernels/ops/views/views.h"

namespace opserve::onnx {

std::vector<Value> Lowering::Run(OpPtr op, const std::vector<std::optional<Value>>& operands) {
  std::vector<ValueId> inputs;
  inputs.reserve(operands.size());
  for (const std::optional<Value>& x : operands) inputs.push_back(x ? TensorOf(*x) : kAbsent);
  return AddNode(std::move(op), std::move(inputs));
}

Value Lowering::Run(const Operation& operation, const std::vector<std::optional<Value>>& operands) {
  return Run(MakeOp(operation), operands)[0];
}

std::vector<Value> Lowering::RunOnViews(OpPtr op,
                                        const std::vector<std::optional<Value>>& operands) {
  std::vector<ValueId> inputs;
  inputs.reserve(operands.size());
  for (const std::optional<Value>& x : operands) inputs.push_back(x ? x->storage->id : kAbsent);
  return AddNode(std::move(op), std::move(inputs));
}

Value Lowering::Literal(Tensor tensor) {
  ConstantSource source{std::string("=").append(reinterpret_cast<const char*>(tensor.bytes.data()),
                                                tensor.bytes.size()),
                        [bytes = tensor.bytes](std::span<std::byte> to) {
                          std::ranges::copy(bytes.view(), to.begin());
                          return absl::OkStatus();
                        }};
  std::vector<Value>& made = made_[KeyWriter().Add(source.key, tensor.spec).Take()];
  if (made.empty()) {
    made.push_back(ValueOf(Weights(tensor.spec, std::move(source)).storage->id, tensor.bytes));
  }
  return made[0];
}

Value Lowering::Ints(const std::vector<int64_t>& values) {
  return Literal(Tensor::Of({std::ssize(values)}, values));
}

Value Lowering::Full(DType type, const Shape& shape, const Scalar& value) {
  const Tensor one = ValueOrRefuse(Tensor::FromScalars({type, {}}, std::span(&value, 1)));
  return Broadcast(Literal(one), shape);
}

Value Lowering::Iota(int64_t length) {
  const int64_t row = MostKnown(DType::kS64);
  std::vector<int64_t> first(std::min(length, row));
  std::iota(first.begin(), first.end(), 0);
  if (length <= row) return Ints(first);
  const int64_t rows = CeilDiv(length, row);
  const Value starts = Map(Fn::kMul, {Iota(rows), static_cast<double>(row)});
  const Value all = Map(Fn::kAdd, {Unsqueezed(starts, 1), Ints(first)});
  return Sliced(Reshape(all, {rows * row}), 0, 0, length);
}

Value Lowering::Input(std::string name, const TensorSpec& spec) {
  return ValueOf(inputs_.emplace_back(Define({std::move(name), spec})));
}

Value Lowering::Weights(const TensorSpec& spec, ConstantSource source) {
  const ValueId id = Define({"a constant", spec, {}, ValueKind::kConstant});
  constants_.emplace_back(id, std::move(source));
  return ValueOf(id);
}

Stage Lowering::Finish(const std::vector<std::pair<std::string, Value>>& outputs) {
  std::vector<Graph::Output> named;
  named.reserve(outputs.size());
  for (const auto& [name, value] : outputs) named.push_back({name, TensorOf(value)});
  return StageOf(std::move(named));
}

Stage Lowering::Cut(const Value& question, const std::vector<Value>& live) {
  std::set<ValueId> carried;
  for (const Value& value : live) {
    if (!value.constant()) carried.insert(value.storage->id);
  }
  std::vector<Graph::Output> outputs{{"", TensorOf(question)}};
  for (const ValueId id : carried) outputs.push_back({"", id});
  Stage stage = StageOf(std::move(outputs));
  inputs_.assign(carried.begin(), carried.end());
  absl::erase_if(made_, [](const auto& entry) { return !entry.second[0].constant(); });
  return stage;
}

Stage Lowering::StageOf(std::vector<Graph::Output> outputs) const {
  std::vector<ValueId> inputs = inputs_;
  for (const auto& [id, source] : constants_) inputs.push_back(id);
  const std::vector<int> reads = CountReads(Subgraph(graph_, inputs, outputs));

  Stage stage;
  inputs = inputs_;
  for (size_t i = 0; i < constants_.size(); ++i) {
    if (reads[inputs_.size() + i] == 0) continue;
    inputs.push_back(constants_[i].first);
    stage.constants.push_back(constants_[i].second);
  }
  stage.graph = Subgraph(graph_, inputs, std::move(outputs));
  return stage;
}

ValueId Lowering::Define(Graph::Value value) {
  value.spec = ValueOrRefuse(CheckSpec("a result", std::move(value.spec)));
  value.dims.assign(value.spec.shape.begin(), value.spec.shape.end());
  OkOrRefuse(check_size_(description_bytes_ += DescriptionBytes(value)));
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size()) - 1;
}

Value Lowering::ValueOf(ValueId id, std::optional<Bytes> contents) const {
  const Graph::Value& value = graph_.values[id];
  const Storage storage{id, value.spec, value.kind == ValueKind::kConstant, std::move(contents)};
  return {value.spec.dtype, View::Dense(value.spec.shape), std::make_shared<Storage>(storage)};
}

ValueId Lowering::TensorOf(const Value& x) {
  const Value dense = Dense(x);
  if (dense.storage->spec.shape == x.shape()) return dense.storage->id;
  return AddNode(MakeAliasOp(x.shape()), {dense.storage->id})[0].storage->id;
}

std::vector<Value> Lowering::AddNode(OpPtr op, std::vector<ValueId> inputs) {
  inputs.resize(std::max(inputs.size(), op->signature().size()), kAbsent);
  const std::string key = KeyWriter().Add(op->Key(), inputs).Take();
  if (const auto found = made_.find(key); shares_nodes_ && found != made_.end())
    return found->second;

  Graph::Node node{label_, std::move(op), std::move(inputs)};
  std::vector<Value> results;
  for (Graph::Value& result : ValueOrRefuse(InferResults(graph_, node))) {
    results.push_back(ValueOf(node.outputs.emplace_back(Define(std::move(result)))));
  }
  graph_.nodes.push_back(std::move(node));
  if (shares_nodes_) made_[key] = results;
  return results;
}

}  // namespace opserve::onnx
