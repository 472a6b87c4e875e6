// Finds the models at a path. docs/onnx.md describes the layouts.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/port.h"

namespace opserve {

// Where one model's files are.
struct ModelPlace {
  enum class Format { kPipeline, kOnnx };

  std::filesystem::path file;
  Format format = Format::kOnnx;
  std::string version = "1";
  std::filesystem::path labels = {};  // Empty if there are none.
  std::string labelled_output = {};   // Empty if no setting says which output has them.
  std::vector<std::string> ignored_settings = {};
  std::map<std::string, Layout> layouts = {};  // By input.
};

// By name. `root` is a model's file, its folder, or a folder of models. One that is broken has the
// cause in place of its files.
absl::StatusOr<std::map<std::string, absl::StatusOr<ModelPlace>>> ListModels(
    const std::filesystem::path& root);

}  // namespace opserve
