#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/model_file.h"
#include "import/pipeline/pipeline.h"
#include "server/engine/resident_tensor.h"
#include "server/models/readers.h"
#include "server/plan/parts.h"
#include "server/plan/pipeline_planner.h"

namespace opserve {
namespace {

// A symbolic length shows as -1.
std::vector<Port> OutputPorts(const Graph& graph) {
  std::vector<Port> ports;
  for (const Graph::Output& output : graph.outputs) {
    const Graph::Value& value = graph.values[output.value];
    Shape& shape = ports.emplace_back(Port{output.name, value.spec}).spec.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (!value.dims[axis].known()) shape[axis] = -1;
    }
  }
  return ports;
}

absl::Status CheckLabels(const Model& model) {
  const Port& scores = model.outputs.front();
  if (model.labels.empty() ||
      (scores.spec.rank() > 0 && scores.spec.shape.back() == std::ssize(model.labels))) {
    return absl::OkStatus();
  }
  return Invalid("labels_file has ", model.labels.size(), " labels, but the output ",
                 Printable(scores.name), " ", ToString(scores.spec.shape),
                 " needs one for each index of its last axis");
}

// Without a device, they have no elements.
absl::Status PlaceWeights(ModelFile& file, Device* device, Model& model) {
  for (auto& [name, tensor] : file.weights) {
    Buffer bytes;
    if (device != nullptr) {
      ASSIGN_OR_RETURN(bytes, device->AllocateHost(tensor.spec.bytes()));
      std::ranges::copy(std::exchange(tensor.bytes, {}).view(), bytes.host);
    }
    model.weight_bytes += tensor.spec.bytes();
    model.weights[name] = std::make_shared<const ResidentTensor>(tensor.spec, std::move(bytes));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadPipelineModel(ModelFile& file, const ModelReading& reading, Model& model) {
  if (file.inputs.empty()) return Invalid("it declares no inputs");
  model.description = file.description;
  model.inputs = file.inputs;
  model.labels = file.labels;
  RETURN_IF_ERROR(PlaceWeights(file, reading.device, model));
  if (HasCalls(file.pipeline)) {
    model.steps = file.pipeline;
    RETURN_IF_ERROR(DescribeCaller(reading, model));
    return model.outputs.front().any_rank ? absl::OkStatus() : CheckLabels(model);
  }
  ASSIGN_OR_RETURN(Graph graph, ImportModel(file, PlanSizeCheck(reading.limits)));
  model.outputs = OutputPorts(graph);
  RETURN_IF_ERROR(CheckLabels(model));
  std::vector<RequestInput>& example = model.examples.emplace_back();
  for (const Graph::Value& input : graph.inputs().first(model.inputs.size())) {
    example.push_back({input.name, input.spec});
  }
  std::vector<std::shared_ptr<const ResidentTensor>> weights;
  weights.reserve(file.weights.size());
  for (const auto& [name, tensor] : file.weights) weights.push_back(model.weights[name]);
  model.planner = std::make_unique<PipelinePlanner>(model.name, std::move(graph), weights,
                                                    reading.limits, reading.options.fuse);
  return absl::OkStatus();
}

}  // namespace opserve
