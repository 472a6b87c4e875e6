// A model that the server has under a name.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/model_listing.h"
#include "formats/port.h"
#include "server/plan/model_planner.h"
#include "wire/requests.h"

namespace opserve {

struct Model {
  std::string name;
  ModelPlace::Format format;
  std::string version = "1";
  std::unique_ptr<ModelPlanner> planner = {};
  std::string description = {};
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
  std::vector<std::string> labels = {};  // For the last axis of one output.
  size_t labelled_output = 0;
  // Inputs that the model takes, to warm it with. There are none if no lengths could be guessed.
  std::vector<std::vector<RequestInput>> examples = {};
};

using Models = std::map<std::string, Model>;
using BrokenModels = std::map<std::string, absl::Status>;  // With the cause.

bool HasOpenLengths(const Model& model);

// The error for a call of a broken model.
absl::Status NotLoaded(const std::string& name, const absl::Status& cause);

// Checks a request's tensors against what the model declares. An input with no quantization gets
// the declared one. Stored inputs must have their descriptions by now.
absl::Status FitToModel(const Model& model, wire::WireRequest& request);

}  // namespace opserve
