// Validates and plans a pipeline as the server does, and checks what the plans promise.
#pragma once

#include <vector>

#include "formats/model_file.h"
#include "server/plan/planner.h"

namespace opserve::fuzz {

// `variant` chooses the device, and whether to fuse.
void CheckPlanning(const Pipeline& pipeline, const std::vector<RequestInput>& inputs, int variant);

// The same for a model, whose constants are folded and whose lengths may be open.
void CheckPlanning(const ModelFile& model, int variant);

// The same for each stage of a model, as if all answers were ones.
void CheckPlanning(const std::function<absl::StatusOr<Stage>(GraphBuilder::SizeCheck)>& lower,
                   int variant);

}  // namespace opserve::fuzz
