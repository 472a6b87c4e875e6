#include "server/plan/planner.h"

#include <algorithm>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "core/status_macros.h"
#include "graph/compile.h"
#include "import/pipeline/pipeline.h"
#include "kernels/key.h"

namespace opserve {
namespace {

// A long key counts as further entries.
constexpr int64_t kKeyBytesPerEntry = 64 << 10;

// Asking for the last step's output by name is the same request as asking for nothing.
std::span<const std::string> OutputsOrLastStep(const Pipeline& pipeline) {
  if (!pipeline.outputs.empty() || pipeline.steps.empty()) return pipeline.outputs;
  const std::string& last = pipeline.steps.back().output;
  return {&last, last.empty() ? 0U : 1U};
}

// The places of `inputs`, in the order in which the steps first read them.
std::vector<int> OrderOfUse(const Pipeline& pipeline, std::span<const RequestInput> inputs) {
  std::vector<int> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  // The error for an input with no name gives its place.
  if (std::ranges::count(inputs, "", &RequestInput::name) > 0) return order;
  absl::flat_hash_map<absl::string_view, size_t> first_use;
  for (const Step& step : pipeline.steps) {
    for (const std::string& name : step.inputs) first_use.try_emplace(name, first_use.size());
  }
  std::ranges::sort(order, {}, [&](int place) {
    const auto found = first_use.find(inputs[place].name);
    return std::pair(found == first_use.end() ? first_use.size() : found->second, place);
  });
  return order;
}

}  // namespace

absl::Status CheckLength(const Pipeline& pipeline, int64_t inputs, const Limits& limits) {
  constexpr int64_t kInputsPerStep = 8;
  if (std::ssize(pipeline.steps) > limits.max_steps) {
    return OverLimit(absl::StrCat("the pipeline has ", pipeline.steps.size(), " steps"), limits,
                     &Limits::max_steps);
  }
  if (inputs / kInputsPerStep > limits.max_steps) {
    return OverLimit(absl::StrCat("the pipeline has ", inputs, " inputs, enough for ",
                                  inputs / kInputsPerStep, " steps"),
                     limits, &Limits::max_steps);
  }
  return absl::OkStatus();
}

absl::StatusOr<RequestPlan> PlanPipeline(const Pipeline& pipeline,
                                         std::span<const RequestInput> inputs, const Limits& limits,
                                         bool fuse) {
  RETURN_IF_ERROR(CheckLength(pipeline, std::ssize(inputs), limits));
  std::vector<int> order = OrderOfUse(pipeline, inputs);
  std::vector<Graph::Value> values;
  for (const int place : order) {
    const RequestInput& input = inputs[place];
    values.push_back(
        {input.name, input.spec, {}, input.stored ? ValueKind::kCommon : ValueKind::kPerJob});
  }
  ASSIGN_OR_RETURN(const Graph graph, ImportPipeline(pipeline, values, PlanSizeCheck(limits)));
  return MakeRequestPlan(CompileGraph(graph, fuse).run, std::move(order), nullptr, limits);
}

absl::StatusOr<std::shared_ptr<const RequestPlan>> Planner::PlanOf(
    const Pipeline& pipeline, std::span<const RequestInput> inputs) {
  KeyWriter writer;
  writer.Add(pipeline.steps, OutputsOrLastStep(pipeline));
  for (const RequestInput& input : inputs) writer.Add(input.name, input.stored, input.spec);
  const std::string key = writer.Take();
  if (std::shared_ptr<const RequestPlan> plan = plans_.Find(key)) return plan;
  ASSIGN_OR_RETURN(RequestPlan plan, PlanPipeline(pipeline, inputs, limits_, fuse_));
  const int64_t cost = plan.cache_entries() + std::ssize(key) / kKeyBytesPerEntry;
  return plans_.Insert(key, std::make_shared<const RequestPlan>(std::move(plan)), cost);
}

}  // namespace opserve
