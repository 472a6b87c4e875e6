// Validates and plans a pipeline as the server does, and checks what the plans promise.
#pragma once

#include <vector>

#include "server/plan/graph.h"

namespace opserve::fuzz {

// `variant` chooses the device, and whether to fuse.
void CheckPlanning(const Pipeline& pipeline, const std::vector<GraphInput>& inputs, int variant);

}  // namespace opserve::fuzz
