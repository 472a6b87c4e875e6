// The JSON files in which transformers and timm describe a model.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "formats/image_recipe.h"

namespace opserve {

inline constexpr char kPreprocessorFileName[] = "preprocessor_config.json";
inline constexpr char kHubConfigFileName[] = "config.json";

// From either file. Nothing if it is about something else than images.
absl::StatusOr<std::optional<ImageRecipe>> ReadHubRecipe(const std::filesystem::path& path);

// From a config.json. It need not have any.
absl::StatusOr<std::vector<std::string>> ReadHubLabels(const std::filesystem::path& path);

}  // namespace opserve
