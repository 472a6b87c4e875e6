// A picture as the input of a model: the flags that say how it is fitted, and their defaults.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/model_input.h"

namespace opserve::cli {

std::vector<Parameter> PictureFlags();

// An ONNX file says nothing of what its pixels mean, so it gets what most such models were trained
// on, and a note that says so. A pipeline holds its own normalisation.
absl::StatusOr<ModelInput> PictureInput(const Tensor& picture, const ModelInfo& model,
                                        ModelInfo::Port input, const Arguments& arguments,
                                        const Client& client);

}  // namespace opserve::cli
