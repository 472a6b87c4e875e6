// Makes a model from its files, in each format. Neither runs anything.
#pragma once

#include "kernels/runtime/device.h"
#include "server/models/model.h"
#include "server/models/options.h"

namespace opserve {

// The weights go to host memory of `device`. Without one, the model gets no planner.
absl::Status ReadPipelineModel(const ModelPlace& place, const Limits& limits, bool fuse,
                               Device* device, Model& model);

absl::Status ReadOnnxModel(const ModelPlace& place, const Limits& limits,
                           const ModelOptions& options, Model& model);

}  // namespace opserve
