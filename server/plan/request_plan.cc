#include "server/plan/request_plan.h"

#include "absl/hash/hash.h"
#include "core/status_macros.h"
#include "kernels/key.h"

namespace opserve {

GraphBuilder::SizeCheck PlanSizeCheck(const Limits& limits) {
  return [&limits](int64_t bytes) {
    if (bytes <= limits.max_plan_bytes) return absl::OkStatus();
    return OverLimit(
        absl::StrCat("the descriptions and tables of the plan take at least ", bytes, " bytes"),
        limits, &Limits::max_plan_bytes);
  };
}

absl::StatusOr<GraphSize> MeasureGraph(const Graph& graph, const Limits& limits) {
  GraphSize size;
  for (const Graph::Value& input : graph.inputs()) {
    RETURN_IF_ERROR(CheckTensorSize(input.name, input.spec.bytes(), limits));
    size.plan_bytes += DescriptionBytes(input);
  }
  for (const Graph::Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) size.plan_bytes += DescriptionBytes(graph.values[input]);
    }
    for (const ValueId output : node.outputs) {
      const Graph::Value& y = graph.values[output];
      const std::string name = absl::StrCat(node.op->name(), ": y ", ToString(y.spec.shape));
      RETURN_IF_ERROR(AtNode(node, CheckTensorSize(name, y.spec.bytes(), limits)));
      size.plan_bytes += DescriptionBytes(y);
    }
    const Work work = WorkOf(*node.op, InvocationOf(graph, node, 1));
    size.arithmetic += work.arithmetic;
    size.plan_bytes += work.table_bytes;
  }
  RETURN_IF_ERROR(PlanSizeCheck(limits)(size.plan_bytes));
  if (size.arithmetic > static_cast<double>(limits.max_arithmetic)) {
    return OverLimit(absl::StrCat("the request takes ", size.arithmetic, " operations"), limits,
                     &Limits::max_arithmetic);
  }
  return size;
}

absl::StatusOr<RequestPlan> MakeRequestPlan(Graph graph, std::vector<int> input_order,
                                            std::shared_ptr<const ModelConstants> constants,
                                            const Limits& limits) {
  ASSIGN_OR_RETURN(const GraphSize size, MeasureGraph(graph, limits));
  KeyWriter key;
  key.Add(StructureOf(graph));
  if (constants) key.Add(constants->model.lock().get(), constants->ids);
  std::string structure = key.Take();
  const size_t hash = absl::HashOf(structure);
  return RequestPlan{std::move(graph),     std::move(input_order),
                     std::move(constants), size,
                     std::move(structure), hash};
}

}  // namespace opserve
