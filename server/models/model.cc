#include "server/models/model.h"

#include <algorithm>
#include <future>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

bool TakesAnyCount(const TensorSpec& spec) { return spec.rank() > 0 && spec.shape[0] == -1; }

std::vector<GraphInput> InputsOf(const Model& model, int64_t samples) {
  std::vector<GraphInput> inputs;
  for (const Port& port : model.inputs) {
    inputs.push_back({port.name, port.spec});
    if (TakesAnyCount(port.spec)) inputs.back().spec.shape[0] = samples;
  }
  return inputs;
}

// The lengths that differ between one sample and two are those that depend on their number.
absl::StatusOr<std::vector<Port>> OutputsOf(const Model& model, const Graph& one,
                                            Planner& planner) {
  const auto two = planner.GraphOf(model.plan, InputsOf(model, 2), {});
  if (!two.ok()) return WithContext("with 2 samples", two.status());
  std::vector<Port> ports;
  for (size_t i = 0; i < one.outputs.size(); ++i) {
    Port& port = ports.emplace_back(Port{one.outputs[i].name, one.outputs[i].spec});
    for (int axis = 0; axis < port.spec.rank(); ++axis) {
      if (port.spec.shape[axis] != (*two)->outputs[i].spec.shape[axis]) port.spec.shape[axis] = -1;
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

absl::Status Warm(const Model& model, std::shared_ptr<const Graph> graph, Engine& engine) {
  auto job = std::make_unique<Job>();
  for (const GraphInput& input : InputsOf(model, 1)) {
    ASSIGN_OR_RETURN(const Buffer zeros, engine.device().AllocateHost(input.spec.bytes()));
    std::ranges::fill(zeros.host_view(), std::byte{0});
    job->inputs.push_back({zeros});
  }
  job->graph = std::move(graph);
  job->weights = model.weights;
  job->urgent = true;
  const auto ran = std::make_shared<std::promise<absl::Status>>();
  job->done = [ran](const absl::StatusOr<JobResult>& result) { ran->set_value(result.status()); };
  std::future<absl::Status> status = ran->get_future();
  engine.Submit(std::move(job));
  return status.get();
}

absl::StatusOr<Model> LoadModel(const std::filesystem::path& folder, Planner& planner,
                                Engines& engines) {
  const std::string name = folder.filename();
  if (FindOperator(name).ok()) return Invalid("a model cannot have the name of an operator");
  ASSIGN_OR_RETURN(ModelFile file, ReadModelFile(folder / kModelFileName));
  if (file.inputs.empty()) return Invalid("it declares no inputs");
  Model model{.plan = {name, std::move(file.pipeline), {}},
              .weights = {},
              .description = std::move(file.description),
              .inputs = std::move(file.inputs),
              .outputs = {},
              .labels = std::move(file.labels)};
  for (const auto& [weights_name, tensor] : file.weights) {
    ASSIGN_OR_RETURN(Buffer bytes, engines.devices().front()->AllocateHost(tensor.spec.bytes()));
    std::ranges::copy(tensor.bytes.view(), bytes.host);
    model.plan.weights.push_back({weights_name, tensor.spec, /*resident=*/true});
    model.weights.emplace_back().resident =
        std::make_shared<ResidentTensor>(tensor.spec, std::move(bytes));
  }
  ASSIGN_OR_RETURN(const auto graph, planner.GraphOf(model.plan, InputsOf(model, 1), {}));
  ASSIGN_OR_RETURN(model.outputs, OutputsOf(model, *graph, planner));
  RETURN_IF_ERROR(CheckLabels(model));
  for (Engine* const engine : engines.all()) RETURN_IF_ERROR(Warm(model, graph, *engine));
  return model;
}

absl::Status FitToPort(const Port& port, TensorSpec& given) {
  TensorSpec wanted = port.spec;
  if (TakesAnyCount(wanted) && given.rank() > 0) wanted.shape[0] = given.shape[0];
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
    if (std::ranges::count(request.inputs, port.name, &wire::WireTensor::name) == 0) {
      return Invalid("the input ", Printable(port.name), ", ", ToString(port.spec), ", is missing");
    }
  }
  for (const std::string& output : request.pipeline.outputs) {
    if (std::ranges::count(model.plan.weights, output, &GraphInput::name) > 0) {
      return Invalid("its weights \"", Printable(output), "\" cannot be an output");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Models> LoadModels(const std::filesystem::path& root, Planner& planner,
                                  Engines& engines) {
  ASSIGN_OR_RETURN(const auto folders, ListModelFolders(root));
  Models models;
  for (const std::filesystem::path& folder : folders) {
    absl::StatusOr<Model> model = LoadModel(folder, planner, engines);
    if (!model.ok()) return WithContext((folder / kModelFileName).string(), model.status());
    models.emplace(folder.filename(), *std::move(model));
  }
  return models;
}

absl::Status FitToModel(const Model& model, wire::WireRequest& request) {
  const absl::Status fits = Fit(model, request);
  return fits.ok() ? fits : WithContext(absl::StrCat("model ", model.plan.name), fits);
}

}  // namespace opserve
