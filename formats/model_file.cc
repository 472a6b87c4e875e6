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
#include "formats/file.h"
#include "formats/npy.h"
#include "opserve/errors.h"
#include "opserve/v1/model.pb.h"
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

absl::StatusOr<std::string> ReadText(const fs::path& path, Comments comments) {
  ASSIGN_OR_RETURN(const Bytes bytes, ReadFile(path));
  return DecodeText(path.string(), AsText(bytes), comments);
}

// A string can hold any byte, after a # or by an escape like \351, but clients could not parse it
// in a response.
bool HoldsOnlyUtf8(const v1::Model& model) {
  const google::protobuf::LogSilencer silencer;
  return v1::Model().ParseFromString(model.SerializeAsString());
}

bool LiesIn(const fs::path& folder, const fs::path& file) {
  const fs::path inside = file.lexically_relative(folder);
  return !inside.empty() && *inside.begin() != "..";
}

// The path of a file that `model_file` names. With links followed, it must lie in the model's
// folder, or in the one where the model file really is: in the Hugging Face cache, every file is a
// link into one folder of blobs.
absl::StatusOr<fs::path> PathInside(const fs::path& model_file, const std::string& name) {
  const fs::path folder = model_file.has_parent_path() ? model_file.parent_path() : ".";
  std::error_code error;
  const fs::path root = fs::weakly_canonical(folder, error);
  const fs::path real = fs::weakly_canonical(root / name, error);
  if (error) return Invalid("cannot read \"", Printable(name), "\": ", error.message());
  if (!LiesIn(root, real) && !LiesIn(fs::canonical(model_file, error).parent_path(), real)) {
    return Invalid("the file \"", Printable(name), "\" lies outside the model's folder");
  }
  return folder / name;
}

absl::StatusOr<v1::Model> ParseModel(const std::string& text) {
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

absl::StatusOr<std::vector<std::string>> ReadLabels(const fs::path& model_file,
                                                    const std::string& name) {
  ASSIGN_OR_RETURN(const fs::path path, PathInside(model_file, name));
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, Comments::kNone));
  std::vector<std::string> labels;
  for (const absl::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n')) {
    labels.emplace_back(absl::StripAsciiWhitespace(line));
  }
  if (labels.back().empty()) return Invalid(path.string(), " holds no labels");
  return labels;
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> ListModelFolders(const fs::path& root) {
  std::error_code error;
  if (fs::exists(root / kModelFileName, error)) return std::vector{fs::canonical(root, error)};
  std::vector<fs::path> folders;
  for (fs::directory_iterator entry(root, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    // Volumes, archives and tools leave such folders around.
    const bool foreign = name.starts_with('.') || name.starts_with("__") || name == "lost+found";
    std::error_code dangling;
    if (!foreign && entry->is_directory(dangling)) folders.push_back(entry->path());
  }
  if (error) return Invalid("cannot list the models in ", root.string(), ": ", error.message());
  if (folders.empty()) {
    return Invalid(root.string(), " holds no model; each is a folder with a ", kModelFileName);
  }
  std::ranges::sort(folders);
  return folders;
}

absl::StatusOr<ModelFile> ReadModelFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, Comments::kAfterHash));
  ASSIGN_OR_RETURN(const v1::Model message, ParseModel(text));
  ModelFile model;
  model.description = message.description();
  if (message.steps().empty()) return Invalid("it has no steps");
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
  if (!message.labels_file().empty()) {
    ASSIGN_OR_RETURN(model.labels, ReadLabels(path, message.labels_file()));
  }
  return model;
}

}  // namespace opserve
