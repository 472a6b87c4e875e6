// A pipeline that calls models runs in parts, one after another. Each call is a job of its model,
// so it batches with that model's other callers.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/operation.h"

namespace opserve {

struct PipelinePart {
  std::vector<std::string> inputs;  // Those of the pipeline, or outputs of earlier parts.
  // Its steps, with the outputs that later parts need. Either none is a call, or all share one.
  Pipeline pipeline = {};

  const ModelCall* call() const {
    return pipeline.steps.empty() || !pipeline.steps[0].call ? nullptr : &*pipeline.steps[0].call;
  }
};

bool HasCalls(const Pipeline& pipeline);

// The last part is no call, and gives the pipeline's outputs. Steps that those do not need are left
// out. Fails if a name is unknown or taken twice.
absl::StatusOr<std::vector<PipelinePart>> SplitAtCalls(const Pipeline& pipeline,
                                                       std::span<const std::string> inputs);

}  // namespace opserve
