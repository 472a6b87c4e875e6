// Models as they lie on disk. docs/models.md describes the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/operation.h"
#include "opserve/tensor.h"

namespace opserve {

inline constexpr char kModelFileName[] = "model.txtpb";

// An input or output of a model. A length of -1 can differ between calls.
struct Port {
  std::string name;
  TensorSpec spec;
  std::optional<Layout> layout = {};
};

struct ModelFile {
  std::string description;
  std::vector<Port> inputs;
  Pipeline pipeline;
  std::vector<std::pair<std::string, Tensor>> weights;
  std::vector<std::string> labels;
};

// The folders of the models in `root`, by name, or `root` itself if it is a model's folder.
absl::StatusOr<std::vector<std::filesystem::path>> ListModelFolders(
    const std::filesystem::path& root);

// Reads a model's file and those that it names, which lie in the same folder. Whether it declares
// its inputs, and whether its steps agree, is left to the caller.
absl::StatusOr<ModelFile> ReadModelFile(const std::filesystem::path& path);

}  // namespace opserve
