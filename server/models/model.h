// Named pipelines whose weights live on the device.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "formats/model_file.h"
#include "server/engine/engines.h"
#include "server/plan/model_planner.h"
#include "wire/requests.h"

namespace opserve {

struct Model {
  std::string name;
  std::unique_ptr<ModelPlanner> planner;
  std::string description;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> labels;
};

using Models = std::map<std::string, Model>;

// Compiles each model in `root`, and prepares and runs it on each device, so that no caller waits
// for a compiler. An error names the model's file.
absl::StatusOr<Models> LoadModels(const std::filesystem::path& root, const Limits& limits,
                                  bool fuse, Engines& engines);

// Checks a request's tensors and outputs against what the model declares. An input with no
// quantization gets the declared one. Stored inputs must have their descriptions by now.
absl::Status FitToModel(const Model& model, wire::WireRequest& request);

}  // namespace opserve
