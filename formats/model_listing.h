// Finds the models at a path. docs/models.md describes the layouts.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/port.h"

namespace opserve {

// Where the files of one version of a model are. A path is empty if there is no such file.
struct ModelPlace {
  enum class Format { kPipeline, kOnnx, kTflite };

  std::filesystem::path file;
  Format format = Format::kOnnx;
  int64_t version = 1;
  std::filesystem::path folder = {};  // If all that it holds belongs to this version.
  std::filesystem::path labels = {};
  std::filesystem::path settings = {};  // A model.txtpb, which counts if it has no steps.
  std::filesystem::path preprocessor = {};
  std::filesystem::path hub_config = {};
  std::filesystem::path triton_config = {};
  std::string labelled_output = {};  // Empty if no setting says which output has the labels.
  std::vector<std::string> ignored_settings = {};
  std::map<std::string, Layout> layouts = {};  // By input.
  bool hides_versions = false;  // A pipeline wins over the numbered folders beside it.
};

// The newest version first, or why the model's folder is broken.
using ModelVersions = absl::StatusOr<std::vector<ModelPlace>>;
using ModelListing = std::map<std::string, ModelVersions>;

// By name. `root` is a model's file, its folder, or a folder of any number of models.
absl::StatusOr<ModelListing> ListModels(const std::filesystem::path& root, bool expects_one);

// A text that changes whenever one of the files does.
std::string FingerprintOf(const ModelPlace& place);

}  // namespace opserve
