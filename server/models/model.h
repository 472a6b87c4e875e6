// One version of a model that the server has under a name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/model_listing.h"
#include "formats/port.h"
#include "server/engine/resident_tensor.h"
#include "server/images/image_input.h"
#include "server/metrics/statistics.h"
#include "server/plan/model_planner.h"

namespace opserve {

// It never changes once it is loaded. Whoever has a job of it holds it.
struct Model {
  std::string name;
  ModelPlace::Format format;
  std::string version = "1";
  std::string description = {};
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
  std::vector<std::string> labels = {};  // For the last axis of one output.
  size_t labelled_output = 0;
  // By input: how it takes encoded images, or why it cannot.
  std::map<std::string, absl::StatusOr<std::shared_ptr<const ImageInput>>> images = {};

  // Null for a pipeline that calls other models, which has `steps` and their `weights` instead.
  std::unique_ptr<ModelPlanner> planner = {};
  Pipeline steps = {};
  std::map<std::string, std::shared_ptr<const ResidentTensor>> weights = {};

  // Inputs that the model takes, to warm it with. There are none if no lengths could be guessed.
  std::vector<std::vector<RequestInput>> examples = {};
  // The same for the steps between calls.
  std::vector<std::shared_ptr<const RequestPlan>> example_plans = {};
  int64_t weight_bytes = 0;
  std::shared_ptr<Statistics> statistics = {};
};

using ModelPtr = std::shared_ptr<const Model>;
// By name and version, which may be empty.
using ModelFinder = std::function<absl::StatusOr<ModelPtr>(const std::string&, const std::string&)>;

// How deep models may call each other.
inline constexpr int kMaxCallDepth = 8;

bool HasOpenLengths(const Model& model);

// Checks a request's tensors against what the model declares. An input with no quantization gets
// the declared one.
absl::Status FitToModel(const Model& model, std::span<RequestInput> inputs);

// The model's input for a tensor of this name. A model with one input takes it with no name too.
absl::StatusOr<const Port*> InputOf(const Model& model, const std::string& name);

// The model's own name for the output that a step asks for.
std::string OutputOf(const Model& model, const ModelCall& call);

// Null if the input takes no images.
const ImageInput* ImagesOf(const Model& model, const std::string& input);

}  // namespace opserve
