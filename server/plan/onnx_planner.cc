#include "server/plan/onnx_planner.h"

#include <algorithm>
#include <numeric>

#include "core/status_macros.h"
#include "graph/compile.h"
#include "kernels/key.h"

namespace opserve {

ModelPlanner::Result OnnxPlanner::PlanOf(std::span<const RequestInput> given,
                                         std::span<const std::string> outputs) {
  const std::string key = KeyWriter().Add(KeyOf(given, outputs)).Take();
  if (std::shared_ptr<const RequestPlan> plan = plans_.Find(key)) return plan;

  std::vector<int> order;
  std::vector<TensorSpec> specs;
  for (const Port& port : model_.inputs()) {
    const auto input = std::ranges::find(given, port.name, &RequestInput::name);
    order.push_back(static_cast<int>(input - given.begin()));
    specs.push_back(input->spec);
  }
  ASSIGN_OR_RETURN(Stage stage, model_.Lower(specs, outputs, PlanSizeCheck(limits_)));
  for (size_t i = 0; i < order.size(); ++i) {
    if (given[order[i]].stored) stage.graph.values[i].kind = ValueKind::kCommon;
  }
  return PlanStage(key, std::move(stage), std::move(order));
}

ModelPlanner::Result OnnxPlanner::PlanStage(const std::string& key, Stage stage,
                                            std::vector<int> input_order) {
  CompiledGraph compiled = CompileGraph(stage.graph, fuse_);
  std::vector<ModelWeights> weights;
  weights.reserve(stage.constants.size());
  for (ConstantSource& source : stage.constants) weights.push_back({std::move(source)});
  ASSIGN_OR_RETURN(auto constants, ConstantsOf(std::move(compiled.fold), std::move(weights)));
  ASSIGN_OR_RETURN(RequestPlan plan,
                   MakeRequestPlan(std::move(compiled.run), std::move(input_order),
                                   std::move(constants), limits_));
  if (!stage.next) return Keep(key, std::move(plan));

  plan.next = [this, key, lower = std::move(stage.next),
               carried = plan.graph.outputs.size() - 1](const Bytes& answer) -> Result {
    const std::string next_key = key + KeyWriter().Add(answer.view()).Take();
    if (std::shared_ptr<const RequestPlan> known = plans_.Find(next_key)) return known;
    ASSIGN_OR_RETURN(Stage next, lower(answer));
    std::vector<int> order(carried);
    std::iota(order.begin(), order.end(), 0);
    return PlanStage(next_key, std::move(next), std::move(order));
  };
  return Keep(key, std::move(plan));
}

}  // namespace opserve
