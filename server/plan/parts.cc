#include "server/plan/parts.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "core/printable.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

absl::Status CheckStepNames(const Pipeline& pipeline, std::span<const std::string> inputs,
                            std::span<const std::string> outputs) {
  std::set<std::string> known;
  const auto define = [&](const std::string& name) {
    return known.insert(name).second ? absl::OkStatus()
                                     : Invalid("two tensors are named \"", Printable(name), "\"");
  };
  for (const std::string& name : inputs) RETURN_IF_ERROR(define(name));
  for (const Step& step : pipeline.steps) {
    for (const std::string& name : step.inputs) {
      if (known.contains(name) || (name.empty() && !step.call)) continue;
      return Invalid("step \"", Printable(step.output), "\": \"", Printable(name),
                     "\" is neither an input nor the output of an earlier step");
    }
    RETURN_IF_ERROR(define(step.output));
  }
  for (const std::string& name : outputs) {
    if (known.contains(name)) continue;
    return Invalid("the output \"", Printable(name),
                   "\" is neither an input nor the output of a step");
  }
  return absl::OkStatus();
}

std::vector<const Step*> NeededSteps(const Pipeline& pipeline,
                                     std::span<const std::string> outputs) {
  std::set<std::string> needed(outputs.begin(), outputs.end());
  std::vector<const Step*> steps;
  for (const Step& step : pipeline.steps | std::views::reverse) {
    if (!needed.contains(step.output)) continue;
    needed.insert(step.inputs.begin(), step.inputs.end());
    steps.push_back(&step);
  }
  std::ranges::reverse(steps);
  return steps;
}

// The part that `step` joins.
PipelinePart& PartFor(const Step& step, std::vector<PipelinePart>& parts) {
  if (!step.call) {
    return parts.empty() || parts.back().call() != nullptr ? parts.emplace_back() : parts.back();
  }
  const auto same = std::ranges::find_if(parts, [&](const PipelinePart& part) {
    const ModelCall* const call = part.call();
    return call != nullptr && call->model == step.call->model &&
           call->version == step.call->version && call->inputs == step.call->inputs &&
           part.inputs == step.inputs;
  });
  return same != parts.end() ? *same : parts.emplace_back(PipelinePart{step.inputs});
}

// What its steps read, or what it gives, without computing it.
std::vector<std::string> InputsOfSteps(const Pipeline& pipeline) {
  std::set<std::string> names(pipeline.outputs.begin(), pipeline.outputs.end());
  for (const Step& step : pipeline.steps) names.insert(step.inputs.begin(), step.inputs.end());
  for (const Step& step : pipeline.steps) names.erase(step.output);
  names.erase("");
  return {names.begin(), names.end()};
}

}  // namespace

bool HasCalls(const Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.steps,
                             [](const Step& step) { return step.call.has_value(); });
}

absl::StatusOr<std::vector<PipelinePart>> SplitAtCalls(const Pipeline& pipeline,
                                                       std::span<const std::string> inputs) {
  const std::vector<std::string> outputs =
      pipeline.outputs.empty() ? std::vector{pipeline.steps.back().output} : pipeline.outputs;
  RETURN_IF_ERROR(CheckStepNames(pipeline, inputs, outputs));
  std::vector<PipelinePart> parts;
  for (const Step* const step : NeededSteps(pipeline, outputs)) {
    PartFor(*step, parts).pipeline.steps.push_back(*step);
  }
  PartFor({}, parts).pipeline.outputs = outputs;

  std::set<std::string> read_later;
  for (PipelinePart& part : parts | std::views::reverse) {
    for (const Step& step : part.pipeline.steps) {
      if (read_later.contains(step.output)) part.pipeline.outputs.push_back(step.output);
    }
    if (part.call() == nullptr) part.inputs = InputsOfSteps(part.pipeline);
    read_later.insert(part.inputs.begin(), part.inputs.end());
  }
  return parts;
}

}  // namespace opserve
