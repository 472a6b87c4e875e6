#include "server/models/model.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "import/pipeline/pipeline.h"
#include "opserve/errors.h"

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

// Runs the model on zeros, with the example of each symbolic length.
absl::Status Warm(ModelPlanner& planner, Engine& engine) {
  auto job = std::make_unique<Job>();
  std::vector<RequestInput> inputs;
  for (const Graph::Value& input : planner.inputs()) inputs.push_back({input.name, input.spec});
  ASSIGN_OR_RETURN(job->plan, planner.PlanOf(inputs, {}));
  for (const RequestInput& input : inputs) {
    ASSIGN_OR_RETURN(const Buffer zeros, engine.device().AllocateHost(input.spec.bytes()));
    std::ranges::fill(zeros.host_view(), std::byte{0});
    job->inputs.push_back({zeros});
  }
  job->warm_up = true;
  const auto ran = std::make_shared<std::promise<absl::Status>>();
  job->done = [ran](const absl::StatusOr<JobResult>& result) { ran->set_value(result.status()); };
  std::future<absl::Status> status = ran->get_future();
  engine.Submit(std::move(job));
  return status.get();
}

absl::StatusOr<Model> LoadModel(const std::filesystem::path& folder, const Limits& limits,
                                bool fuse, Engines& engines) {
  ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(folder / kModelFileName));
  ASSIGN_OR_RETURN(Graph graph, ImportModel(file, PlanSizeCheck(limits)));
  Model model{.name = folder.filename(),
              .planner = nullptr,
              .description = std::move(file.description),
              .inputs = std::move(file.inputs),
              .outputs = OutputPorts(graph),
              .labels = std::move(file.labels)};
  RETURN_IF_ERROR(CheckLabels(model));
  std::vector<std::shared_ptr<const ResidentTensor>> weights;
  for (auto& [name, tensor] : file.weights) {
    ASSIGN_OR_RETURN(Buffer bytes, engines.devices().front()->AllocateHost(tensor.spec.bytes()));
    std::ranges::copy(std::exchange(tensor.bytes, {}).view(), bytes.host);
    weights.push_back(std::make_shared<const ResidentTensor>(tensor.spec, std::move(bytes)));
  }
  model.planner = std::make_unique<ModelPlanner>(model.name, std::move(graph), std::move(weights),
                                                 limits, fuse);
  for (Engine* const engine : engines.all()) RETURN_IF_ERROR(Warm(*model.planner, *engine));
  return model;
}

absl::Status FitToPort(const Port& port, TensorSpec& given) {
  TensorSpec wanted = port.spec;
  for (int axis = 0; axis < std::min(wanted.rank(), given.rank()); ++axis) {
    if (wanted.shape[axis] == -1) wanted.shape[axis] = given.shape[axis];
  }
  if (!given.quantized() && given.dtype == wanted.dtype) given.quantization = wanted.quantization;
  if (given == wanted) return absl::OkStatus();
  return Invalid(Printable(port.name), " is ", ToString(given), ", but the model takes ",
                 ToString(port.spec));
}

absl::Status Fit(const Model& model, wire::WireRequest& request) {
  for (wire::WireTensor& input : request.inputs) {
    const auto port = std::ranges::find(model.inputs, input.name, &Port::name);
    if (port == model.inputs.end()) {
      const auto name = [](std::string* text, const Port& known) { text->append(known.name); };
      return Invalid("it has no input \"", Printable(input.name), "\"; it takes ",
                     absl::StrJoin(model.inputs, ", ", name));
    }
    RETURN_IF_ERROR(FitToPort(*port, input.spec));
  }
  for (const Port& port : model.inputs) {
    const auto count = std::ranges::count(request.inputs, port.name, &wire::WireTensor::name);
    if (count > 1) return Invalid("two tensors are named \"", Printable(port.name), "\"");
    if (count == 0) {
      return Invalid("the input ", Printable(port.name), ", ", ToString(port.spec), ", is missing");
    }
  }
  const auto weights = model.planner->graph().inputs().subspan(model.inputs.size());
  for (const std::string& output : request.pipeline.outputs) {
    if (std::ranges::count(weights, output, &Graph::Value::name) > 0) {
      return Invalid("its weights \"", Printable(output), "\" cannot be an output");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Models> LoadModels(const std::filesystem::path& root, const Limits& limits,
                                  bool fuse, Engines& engines) {
  ASSIGN_OR_RETURN(const auto folders, ListModelFolders(root));
  Models models;
  for (const std::filesystem::path& folder : folders) {
    absl::StatusOr<Model> model = LoadModel(folder, limits, fuse, engines);
    if (!model.ok()) return WithContext((folder / kModelFileName).string(), model.status());
    models.emplace(folder.filename(), *std::move(model));
  }
  return models;
}

absl::Status FitToModel(const Model& model, wire::WireRequest& request) {
  const absl::Status fits = Fit(model, request);
  return fits.ok() ? fits : WithContext(absl::StrCat("model ", model.name), fits);
}

}  // namespace opserve
