#include "server/plan/pipeline_planner.h"

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "graph/compile.h"
#include "kernels/key.h"

namespace opserve {

PipelinePlanner::PipelinePlanner(std::string name, Graph graph,
                                 const std::vector<std::shared_ptr<const ResidentTensor>>& weights,
                                 const Limits& limits, bool fuse)
    : ModelPlanner(std::move(name), limits, fuse), graph_(std::move(graph)) {
  for (const auto& tensor : weights)
    weights_.push_back({{absl::StrCat(weights_.size()), {}}, tensor});
  for (const Graph::Output& output : graph_.outputs) own_outputs_.push_back(output.name);
}

absl::StatusOr<std::shared_ptr<const RequestPlan>> PipelinePlanner::PlanOf(
    std::span<const RequestInput> given, std::span<const std::string> outputs) {
  if (outputs.empty()) outputs = own_outputs_;
  const std::string key = KeyOf(given, outputs);
  if (std::shared_ptr<const RequestPlan> plan = plans_.Find(key)) return plan;
  for (const std::string& output : outputs) {
    if (std::ranges::count(graph_.inputs().last(weights_.size()), output, &Graph::Value::name) >
        0) {
      return Invalid("model ", name_, ": its weights \"", Printable(output),
                     "\" cannot be an output");
    }
  }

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
  return Keep(key, std::move(plan));
}

absl::StatusOr<std::shared_ptr<const PipelinePlanner::Variant>> PipelinePlanner::VariantOf(
    const std::vector<bool>& stored, std::span<const std::string> outputs) {
  const std::string key = KeyWriter().Add(stored, outputs).Take();
  if (std::shared_ptr<const Variant> variant = variants_.Find(key)) return variant;
  Graph graph = graph_;
  RETURN_IF_ERROR(SelectOutputs(outputs, graph));
  for (size_t i = 0; i < stored.size(); ++i) {
    if (stored[i]) graph.values[i].kind = ValueKind::kCommon;
  }
  CompiledGraph compiled = CompileGraph(graph, fuse_);
  ASSIGN_OR_RETURN(auto constants, ConstantsOf(std::move(compiled.fold), weights_));
  return variants_.Insert(
      key, std::make_shared<const Variant>(Variant{std::move(compiled.run), std::move(constants)}));
}

}  // namespace opserve
