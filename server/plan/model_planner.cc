#include "server/plan/model_planner.h"

#include <xxhash.h>

#include <algorithm>

#include "core/status_macros.h"
#include "kernels/key.h"

namespace opserve {
namespace {

template <class... Parts>
ConstantId IdFrom(const Parts&... parts) {
  const std::string key = KeyWriter().Add(parts...).Take();
  const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
  return {hash.low64, hash.high64};
}

}  // namespace

std::string ModelPlanner::KeyOf(std::span<const RequestInput> given,
                                std::span<const std::string> outputs) {
  KeyWriter key;
  key.Add(outputs);
  for (const RequestInput& input : given) key.Add(input.name, input.stored, input.spec);
  return key.Take();
}

std::shared_ptr<const RequestPlan> ModelPlanner::Keep(const std::string& key, RequestPlan plan) {
  const int64_t cost = std::min(plan.cache_entries(), limits_.max_plans);
  return plans_.Insert(key, std::make_shared<const RequestPlan>(std::move(plan)), cost);
}

absl::StatusOr<std::shared_ptr<const ModelConstants>> ModelPlanner::ConstantsOf(
    Graph fold, std::vector<ModelWeights> weights) const {
  RETURN_IF_ERROR(MeasureGraph(fold, limits_).status());
  std::vector<ConstantId> of_value(fold.values.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    of_value[i] = IdFrom(weights[i].source.key, fold.values[i].spec);
  }
  for (const Graph::Node& node : fold.nodes) {
    std::vector<ConstantId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs)
      inputs.push_back(id == kAbsent ? ConstantId() : of_value[id]);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      of_value[node.outputs[i]] =
          IdFrom(node.op->Key(), inputs, i, node.epilogue.kind, node.epilogue.activation);
    }
  }
  std::vector<ConstantId> ids;
  ids.reserve(fold.outputs.size());
  for (const Graph::Output& output : fold.outputs) ids.push_back(of_value[output.value]);
  return std::make_shared<const ModelConstants>(
      ModelConstants{identity_, std::move(fold), std::move(ids), std::move(weights)});
}

}  // namespace opserve
