// Makes a model from its files, in each format. None of these runs anything.
#pragma once

#include "formats/model_file.h"
#include "server/models/model.h"
#include "server/models/options.h"

namespace opserve {

struct ModelReading {
  const ModelOptions& options;
  const Limits& limits;
  Device* device;    // For a pipeline's weights. Without one, the model can only be planned.
  ModelFinder find;  // For the models that it calls.
};

// An ONNX or TFLite file. `own` gets the labels and the recipe that it holds.
absl::Status ReadImportedModel(const ModelPlace& place, const ModelReading& reading, Model& model,
                               ModelFile& own);

// `file` loses its weights.
absl::Status ReadPipelineModel(ModelFile& file, const ModelReading& reading, Model& model);

// Checks the `steps` of a model that calls others against those, and finds its outputs.
absl::Status DescribeCaller(const ModelReading& reading, Model& model);

// Labels that do not fit are left out, since they may belong to another model in the same folder.
absl::Status AddLabels(const ModelPlace& place, std::vector<std::string> given, Model& model);

// A broken recipe fails only the calls that bring images.
void AddImageInputs(const ModelPlace& place, std::optional<ImageRecipe> given, const Limits& limits,
                    Model& model);

}  // namespace opserve
