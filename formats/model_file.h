// Models as they lie on disk. docs/pipelines.md describes the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/image_recipe.h"
#include "formats/port.h"
#include "opserve/operation.h"
#include "opserve/tensor.h"

namespace opserve {

inline constexpr char kModelFileName[] = "model.txtpb";

struct ModelFile {
  std::string description;
  std::vector<Port> inputs;
  Pipeline pipeline;
  std::vector<std::pair<std::string, Tensor>> weights;
  std::vector<std::string> labels;
  std::optional<ImageRecipe> image;
};

// Reads a model's file and those that it names, which lie in the same folder. Whether it declares
// its inputs, and whether its steps agree, is left to the caller.
absl::StatusOr<ModelFile> ReadModelFile(const std::filesystem::path& path);

// The same for a file with no steps, which describes the model beside it. Nothing if it has steps.
absl::StatusOr<std::optional<ModelFile>> ReadModelSettings(const std::filesystem::path& path);

}  // namespace opserve
