#include "server/plan/model_planner.h"

#include <algorithm>
#include <numeric>

#include "core/printable.h"
#include "core/status_macros.h"
#include "graph/compile.h"
#include "kernels/key.h"

namespace opserve {

ModelPlanner::ModelPlanner(std::string name, Graph graph,
                           std::vector<std::shared_ptr<const ResidentTensor>> weights,
                           const Limits& limits, bool fuse)
    : name_(std::move(name)),
      graph_(std::move(graph)),
      weights_(std::move(weights)),
      limits_(limits),
      fuse_(fuse),
      plans_(limits.max_plans) {
  for (const Graph::Output& output : graph_.outputs) own_outputs_.push_back(output.name);
}

absl::StatusOr<std::shared_ptr<const RequestPlan>> ModelPlanner::PlanOf(
    std::span<const RequestInput> given, std::span<const std::string> outputs) {
  if (outputs.empty()) outputs = own_outputs_;
  KeyWriter writer;
  writer.Add(outputs);
  for (const RequestInput& input : given) writer.Add(input.name, input.stored, input.spec);
  const std::string key = writer.Take();
  if (std::shared_ptr<const RequestPlan> plan = plans_.Find(key)) return plan;

  std::vector<int> order;
  std::vector<bool> stored;
  std::vector<TensorSpec> specs;
  for (const Graph::Value& declared : inputs()) {
    const auto input = std::ranges::find(given, declared.name, &RequestInput::name);
    order.push_back(static_cast<int>(input - given.begin()));
    stored.push_back(input->stored);
    ASSIGN_OR_RETURN(specs.emplace_back(), CheckSpec(Printable(input->name), input->spec));
  }
  // So that an error speaks of the steps as they were written.
  RETURN_IF_ERROR(BindGraph(graph_, specs).status());
  ASSIGN_OR_RETURN(const std::shared_ptr<const Variant> variant, VariantOf(stored, outputs));
  ASSIGN_OR_RETURN(Graph bound, BindGraph(variant->run, specs));
  ASSIGN_OR_RETURN(RequestPlan plan, MakeRequestPlan(std::move(bound), std::move(order),
                                                     variant->constants, limits_));
  const int64_t cost = std::min(plan.cache_entries(), limits_.max_plans);
  return plans_.Insert(key, std::make_shared<const RequestPlan>(std::move(plan)), cost);
}

absl::StatusOr<std::shared_ptr<const ModelPlanner::Variant>> ModelPlanner::VariantOf(
    const std::vector<bool>& stored, std::span<const std::string> outputs) {
  const std::string key = KeyWriter().Add(stored, outputs).Take();
  if (std::shared_ptr<const Variant> variant = variants_.Find(key)) return variant;
  Graph graph = graph_;
  RETURN_IF_ERROR(SelectOutputs(outputs, graph));
  for (size_t i = 0; i < stored.size(); ++i) {
    if (stored[i]) graph.values[i].kind = ValueKind::kCommon;
  }
  CompiledGraph compiled = CompileGraph(graph, fuse_);
  RETURN_IF_ERROR(MeasureGraph(compiled.fold, limits_).status());
  std::vector<int> numbers = NumberConstants(compiled.fold);
  auto constants = std::make_shared<const ModelConstants>(
      ModelConstants{name_, std::move(compiled.fold), std::move(numbers), weights_});
  return variants_.Insert(
      key, std::make_shared<const Variant>(Variant{std::move(compiled.run), std::move(constants)}));
}

std::vector<int> ModelPlanner::NumberConstants(const Graph& fold) {
  std::vector<int> of_value(fold.values.size());
  std::iota(of_value.begin(), of_value.begin() + fold.input_count, 0);
  const std::lock_guard lock(mutex_);
  for (const Graph::Node& node : fold.nodes) {
    std::vector<int> inputs;
    for (const ValueId id : node.inputs) inputs.push_back(id == kAbsent ? id : of_value[id]);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      KeyWriter key;
      key.Add(node.op->Key(), inputs, i, node.epilogue.kind, node.epilogue.activation);
      const int next = fold.input_count + static_cast<int>(numbers_.size());
      of_value[node.outputs[i]] = numbers_.try_emplace(key.Take(), next).first->second;
    }
  }
  std::vector<int> numbers;
  for (const Graph::Output& output : fold.outputs) numbers.push_back(of_value[output.value]);
  return numbers;
}

}  // namespace opserve
