#include "formats/model_file.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/text_format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "formats/model_folder.h"
#include "formats/npy.h"
#include "opserve/errors.h"
#include "opserve/v1/model.pb.h"
#include "wire/fields.h"
#include "wire/requests.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;
constexpr const char* kStrayCharacter =
    "only strings and comments may hold more than ASCII; is this a curly quote or a no-break "
    "space?";

class FirstError : public google::protobuf::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    status.Update(Invalid("line ", line + 1, ", column ", column + 1, ": ",
                          absl::StrContains(message, "non ascii") ? kStrayCharacter : message));
  }

  absl::Status status;
};

// A string can hold any byte, after a # or by an escape like \351, but clients could not parse it
// in a response.
bool HoldsOnlyUtf8(const v1::Model& model) {
  const google::protobuf::LogSilencer silencer;
  return v1::Model().ParseFromString(model.SerializeAsString());
}

absl::StatusOr<v1::Model> ParseModel(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, Comments::kAfterHash));
  FirstError errors;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  v1::Model model;
  const bool parsed = parser.ParseFromString(text, &model);
  if (parsed && model.format_version() == 0) {
    return Invalid("it lacks the line \"format_version: ", kFormatVersion, "\"");
  }
  // A newer format explains unknown fields better than the parser can.
  if (model.format_version() != 0 && model.format_version() != kFormatVersion) {
    return Invalid("format_version is ", model.format_version(), "; this program reads version ",
                   kFormatVersion);
  }
  RETURN_IF_ERROR(errors.status);
  if (!parsed) return Invalid("it is not in protobuf's text format");
  if (!HoldsOnlyUtf8(model))
    return Invalid("one of its strings, or an escape in one, is not UTF-8");
  return model;
}

absl::StatusOr<Port> ReadPort(const v1::ModelTensor& message) {
  ASSIGN_OR_RETURN(TensorSpec spec, wire::DecodeSpec(message));
  const Shape declared = spec.shape;
  std::ranges::replace(spec.shape, -1, 1);
  ASSIGN_OR_RETURN(spec, CheckSpec(Printable(message.name()), std::move(spec)));
  spec.shape = declared;
  Port port{message.name(), std::move(spec)};
  if (!v1::Layout_IsValid(message.layout())) {
    return Invalid(Printable(message.name()), " has the unknown layout ", message.layout());
  }
  if (message.layout() == v1::LAYOUT_NCHW) port.layout = Layout::kNchw;
  if (message.layout() == v1::LAYOUT_NHWC) port.layout = Layout::kNhwc;
  return port;
}

absl::StatusOr<Tensor> ReadWeights(const fs::path& model_file, const wire::WireTensor& given) {
  if (const auto* payload = std::get_if<wire::Payload>(&given.source)) {
    return Tensor{given.spec, payload->Copy()};
  }
  const auto* file = std::get_if<wire::File>(&given.source);
  if (file == nullptr) return Invalid("a model's weights are given by `file` or in place");
  ASSIGN_OR_RETURN(const fs::path path, PathInside(model_file, file->path));
  ASSIGN_OR_RETURN(Tensor tensor, ReadNpy(path));
  tensor.spec.quantization = given.spec.quantization;
  ASSIGN_OR_RETURN(tensor.spec, CheckSpec("weights", std::move(tensor.spec)));
  return tensor;
}

absl::StatusOr<ImageRecipe> ReadRecipe(const v1::ImageRecipe& message) {
  if (!v1::ImageFit_IsValid(message.fit()) || !v1::ImageFilter_IsValid(message.filter())) {
    return Invalid("image has an unknown fit or filter");
  }
  ImageRecipe recipe{.source = kModelFileName,
                     .fit = static_cast<ImageRecipe::Fit>(std::max(message.fit() - 1, 0)),
                     .size = {message.height(), message.width()},
                     .box = {message.shorter_side(), message.shorter_side()},
                     .filter = static_cast<ImageRecipe::Filter>(std::max(message.filter() - 1, 0)),
                     .bgr = message.bgr(),
                     .mean = {message.mean().begin(), message.mean().end()},
                     .deviation = {message.deviation().begin(), message.deviation().end()}};
  if (message.shorter_side() != 0 && recipe.fit != ImageRecipe::Fit::kCrop) {
    return Invalid("image: shorter_side is for IMAGE_FIT_CROP");
  }
  if (message.has_fill()) recipe.fill = message.fill();
  if (message.has_white()) recipe.white = message.white();
  ASSIGN_OR_RETURN(recipe.layout, wire::DecodeEnum<Layout>("layout", message.layout()));
  return recipe;
}

// All but the inputs and the steps.
absl::StatusOr<ModelFile> SettingsOf(const v1::Model& message, const fs::path& path) {
  ModelFile model;
  model.description = message.description();
  if (!message.labels_file().empty()) {
    ASSIGN_OR_RETURN(model.labels, ReadLabels(path, message.labels_file()));
  }
  if (message.has_image()) {
    ASSIGN_OR_RETURN(model.image, ReadRecipe(message.image()));
  }
  return model;
}

}  // namespace

absl::StatusOr<std::optional<ModelFile>> ReadModelSettings(const fs::path& path) {
  ASSIGN_OR_RETURN(const v1::Model message, ParseModel(path));
  if (!message.steps().empty()) return std::nullopt;
  if (!message.inputs().empty() || !message.outputs().empty()) {
    return Invalid("it has no steps, so it can have neither inputs nor outputs");
  }
  ASSIGN_OR_RETURN(ModelFile settings, SettingsOf(message, path));
  return settings;
}

absl::StatusOr<ModelFile> ReadModelFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const v1::Model message, ParseModel(path));
  if (message.steps().empty()) return Invalid("it has no steps");
  ASSIGN_OR_RETURN(ModelFile model, SettingsOf(message, path));
  for (const v1::ModelTensor& input : message.inputs()) {
    if (std::ranges::count(model.inputs, input.name(), &Port::name) > 0) {
      return Invalid("two inputs are named \"", Printable(input.name()), "\"");
    }
    ASSIGN_OR_RETURN(model.inputs.emplace_back(), ReadPort(input));
  }
  ASSIGN_OR_RETURN(wire::WireRequest steps, wire::DecodeModelSteps(message));
  model.pipeline = std::move(steps.pipeline);
  for (const wire::WireTensor& given : steps.inputs) {
    absl::StatusOr<Tensor> tensor = ReadWeights(path, given);
    if (!tensor.ok()) return WithContext(Printable(given.name), tensor.status());
    model.weights.emplace_back(given.name, *std::move(tensor));
  }
  return model;
}

}  // namespace opserve
