// Runs a model on zeros, so that no caller waits for a compiler or for its weights.
#pragma once

#include "server/engine/engines.h"
#include "server/models/model.h"

namespace opserve {

// On each device.
absl::Status Warm(const Model& model, Engines& engines);

}  // namespace opserve
