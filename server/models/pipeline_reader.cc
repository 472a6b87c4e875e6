#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/model_file.h"
#include "import/pipeline/pipeline.h"
#include "server/engine/resident_tensor.h"
#include "server/models/readers.h"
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

}  // namespace

absl::Status ReadPipelineModel(const ModelPlace& place, const Limits& limits, bool fuse,
                               Device* device, Model& model) {
  ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(place.file));
  ASSIGN_OR_RETURN(Graph graph, ImportModel(file, PlanSizeCheck(limits)));
  model.description = std::move(file.description);
  model.inputs = std::move(file.inputs);
  model.outputs = OutputPorts(graph);
  model.labels = std::move(file.labels);
  RETURN_IF_ERROR(CheckLabels(model));
  if (device == nullptr) return absl::OkStatus();

  std::vector<RequestInput>& example = model.examples.emplace_back();
  for (const Graph::Value& input : graph.inputs().first(model.inputs.size())) {
    example.push_back({input.name, input.spec});
  }
  std::vector<std::shared_ptr<const ResidentTensor>> weights;
  for (auto& [name, tensor] : file.weights) {
    ASSIGN_OR_RETURN(Buffer bytes, device->AllocateHost(tensor.spec.bytes()));
    std::ranges::copy(std::exchange(tensor.bytes, {}).view(), bytes.host);
    weights.push_back(std::make_shared<const ResidentTensor>(tensor.spec, std::move(bytes)));
  }
  model.planner =
      std::make_unique<PipelinePlanner>(model.name, std::move(graph), weights, limits, fuse);
  return absl::OkStatus();
}

}  // namespace opserve
