#include "client/cli/model_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "formats/file.h"
#include "formats/npy.h"
#include "opserve/errors.h"
#include "opserve/v1/model.pb.h"
#include "wire/requests.h"

namespace opserve::cli {
namespace {

namespace fs = std::filesystem;

struct FirstError : google::protobuf::io::ErrorCollector {
  void AddError(int line, int column, const std::string& message) override {
    status.Update(Invalid("line ", line + 1, ", column ", column + 1, ": ", message));
  }

  absl::Status status;
};

absl::StatusOr<v1::Model> Parse(const Bytes& text) {
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  v1::Model model;
  if (!parser.ParseFromString(std::string(AsText(text)), &model)) {
    error.status.Update(Invalid("it is not in protobuf's text format"));
    return error.status;
  }
  if (model.format_version() != 0 && model.format_version() != 1) {
    return Invalid("format_version is ", model.format_version(), "; this program reads version 1");
  }
  if (model.steps().empty()) return Invalid("it has no steps");
  return model;
}

absl::StatusOr<Tensor> ReadWeights(const wire::WireTensor& weights, const fs::path& folder) {
  if (const auto* payload = std::get_if<wire::Payload>(&weights.source)) {
    return Tensor{weights.spec, payload->Copy()};
  }
  const auto* file = std::get_if<wire::File>(&weights.source);
  if (file == nullptr) return Invalid(weights.name, " must be given as a file or as numbers");
  ASSIGN_OR_RETURN(Tensor tensor, ReadNpy(folder / file->path));
  tensor.spec.quantization = weights.spec.quantization;
  return tensor;
}

absl::StatusOr<std::vector<std::string>> ReadLabels(const fs::path& path) {
  ASSIGN_OR_RETURN(const Bytes text, ReadFile(path));
  std::vector<std::string> labels =
      absl::StrSplit(absl::StripTrailingAsciiWhitespace(AsText(text)), '\n');
  for (std::string& label : labels) absl::StripAsciiWhitespace(&label);
  return labels;
}

absl::StatusOr<ModelFile> Load(const Bytes& text, const fs::path& folder) {
  ASSIGN_OR_RETURN(const v1::Model model, Parse(text));
  ASSIGN_OR_RETURN(const wire::WireRequest steps, wire::DecodeModelSteps(model));
  ModelFile file{{.pipeline = steps.pipeline}, {}};
  Pipeline& pipeline = file.request.pipeline;
  if (pipeline.outputs.empty()) pipeline.outputs = {pipeline.steps.back().output};
  for (const wire::WireTensor& weights : steps.inputs) {
    ASSIGN_OR_RETURN(file.request.inputs[weights.name], ReadWeights(weights, folder));
  }
  for (const v1::ModelTensor& input : model.inputs()) {
    ModelInfo::Port& port = file.info.inputs.emplace_back();
    port.name = input.name();
    ASSIGN_OR_RETURN(port.spec, wire::DecodeSpec(input));
    if (input.layout() == v1::LAYOUT_NCHW) port.layout = Layout::kNchw;
    if (input.layout() == v1::LAYOUT_NHWC) port.layout = Layout::kNhwc;
  }
  if (!model.labels_file().empty()) {
    ASSIGN_OR_RETURN(file.info.labels, ReadLabels(folder / model.labels_file()));
  }
  return file;
}

}  // namespace

absl::StatusOr<ModelFile> ReadModelFile(const std::string& path) {
  std::error_code ignored;  // Reading reports it.
  const fs::path file =
      fs::is_directory(path, ignored) ? fs::path(path) / "model.txtpb" : fs::path(path);
  ASSIGN_OR_RETURN(const Bytes text, ReadFile(file));
  absl::StatusOr<ModelFile> model = Load(text, file.parent_path());
  RETURN_IF_ERROR(WithContext(file.string(), model.status()));
  return model;
}

}  // namespace opserve::cli
