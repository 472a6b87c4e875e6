// `opserve run`: a server's model, or a pipeline from a file.
#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/computation.h"
#include "client/cli/model_input.h"
#include "client/cli/operand.h"
#include "client/cli/picture_input.h"
#include "core/status_macros.h"
#include "formats/model_file.h"
#include "opserve/errors.h"

namespace opserve::cli {
namespace {

struct Model {
  Request request;  // All but the caller's inputs.
  ModelInfo info;
};

absl::StatusOr<Model> ReadModel(std::filesystem::path path) {
  std::error_code ignored;  // Reading reports it.
  if (std::filesystem::is_directory(path, ignored)) path /= kModelFileName;
  absl::StatusOr<ModelFile> file = ReadModelFile(path);
  RETURN_IF_ERROR(WithContext(path.string(), file.status()));

  Model model{{.pipeline = std::move(file->pipeline)}, {}};
  Pipeline& pipeline = model.request.pipeline;
  if (pipeline.outputs.empty()) pipeline.outputs = {pipeline.steps.back().output};
  model.request.inputs.insert(file->weights.begin(), file->weights.end());
  for (const Port& port : file->inputs) {
    model.info.inputs.push_back({port.name, port.spec, port.layout});
  }
  model.info.labels = std::move(file->labels);
  return model;
}

absl::StatusOr<Model> FindModel(const std::string& model, const std::string& version,
                                const Client& client) {
  if (absl::EndsWith(model, ".onnx") || absl::EndsWith(model, ".tflite")) {
    const std::filesystem::path path = model;
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored)) {
      return Invalid("the server loads ONNX and TFLite files: start opserved --models=", model,
                     ", and run the model by the name that opserve info shows");
    }
  }
  if (absl::StrContains(model, '/') || absl::EndsWith(model, ".txtpb")) return ReadModel(model);
  Model found{{.model = model, .model_version = version}, {}};
  ASSIGN_OR_RETURN(found.info, client.GetModelVersion(model, version));
  for (const ModelInfo::Port& output : found.info.outputs) {
    found.request.pipeline.outputs.push_back(output.name);
  }
  return found;
}

// The declared inputs, or else the names that steps read and nothing provides.
std::vector<std::string> InputNames(const Model& model) {
  std::vector<std::string> names;
  for (const ModelInfo::Port& input : model.info.inputs) names.push_back(input.name);
  if (!names.empty()) return names;
  std::set<std::string> known{""};
  for (const Step& step : model.request.pipeline.steps) {
    for (const std::string& name : step.inputs) {
      if (!model.request.inputs.contains(name) && known.insert(name).second) names.push_back(name);
    }
    known.insert(step.output);
  }
  return names;
}

absl::StatusOr<Computation> PrepareRun(bool makes_up_inputs, const Arguments& arguments,
                                       const Client& client) {
  Computation computation;
  if (arguments.Has("top")) {
    ASSIGN_OR_RETURN(computation.top, arguments.Integer("top", 1, INT32_MAX));
  }
  ASSIGN_OR_RETURN(Model model,
                   FindModel(arguments.Text("model"), arguments.Text("model_version"), client));
  const std::vector<std::string> names = InputNames(model);
  ASSIGN_OR_RETURN(const std::vector<Binding> files, Bind(arguments.All("inputs"), names, "input"));
  std::vector<Shape> given;
  for (const Binding& file : files) {
    if (std::ranges::count(names, file.name) == 0) {
      return Invalid("there is no input \"", file.name, "\"; there are ",
                     absl::StrJoin(names, ", "));
    }
    ASSIGN_OR_RETURN(const ModelInput input, ReadInput(file, model.info, arguments, client));
    if (input.encoded.size() > 0) {
      model.request.images[file.name] = {input.encoded};
    } else {
      model.request.inputs[file.name] = input.tensor;
    }
    computation.notes += input.note;
    computation.ranks_unlabelled |= input.is_picture && IsImported(model.info);
    given.push_back(input.tensor.spec.shape);
  }
  const auto is_given = [&](const std::string& name) {
    return model.request.inputs.contains(name) || model.request.images.contains(name);
  };
  for (const ModelInfo::Port& port : model.info.inputs) {
    if (is_given(port.name)) continue;
    if (!makes_up_inputs && !arguments.Enabled("make_up_inputs")) continue;
    ASSIGN_OR_RETURN(const ModelInput input, MakeUpInput(port, given));
    model.request.inputs[port.name] = input.tensor;
    computation.notes += input.note;
  }
  for (const std::string& name : names) {
    if (!is_given(name)) return Invalid("give a file for the input \"", name, "\"");
  }
  computation.request = std::move(model.request);
  computation.labels = std::move(model.info.labels);
  return computation;
}

}  // namespace

ComputationKind PipelineComputation(bool makes_up_inputs) {
  Command command{
      .name = "run",
      .summary = "Run a model of the server, or a pipeline from a file",
      .examples = {"run resnet50 photo.jpg", "run detector photo.jpg --size=640,640 --std=1",
                   "run encoder input_ids=101,7592,102 attention_mask=1,1,1",
                   "run mobilenet x=batch.npy -o logits.npy",
                   "run steps.txtpb left=a.npy right=b.npy -o sum=s.npy -o mean=m.npy",
                   "run ./models/mobilenet photo.jpg --stored-weights"},
      .parameters = {
          Positional("model", "A model's name, or the path of a .txtpb file or its folder"),
          {.name = "inputs",
           .help = "Arrays, numbers, or pictures to fit to the input",
           .syntax = "[NAME=]FILE",
           .kind = Parameter::Kind::kPositional,
           .repeated = true},
          ModelVersionFlag()}};
  if (!makes_up_inputs)
    command.Add({Switch("make_up_inputs", "Make up the inputs that are not given")});
  return {command.Add(PictureFlags()),
          {{.name = "output",
            .help = "Write a result as .npy or .png; repeat it for several",
            .syntax = "[NAME=]FILE",
            .repeated = true,
            .letter = 'o'},
           {"top", "How many labels to print", "int", absl::StrCat(Computation().top)}},
          std::bind_front(PrepareRun, makes_up_inputs),
          /*names_outputs=*/true};
}

}  // namespace opserve::cli
