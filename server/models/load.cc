#include "server/models/load.h"

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/log.h"

namespace opserve {
namespace {

absl::Status ReadFiles(const ModelPlace& place, const ModelReading& reading, Model& model) {
  ModelFile file;
  if (place.format == ModelPlace::Format::kPipeline) {
    ASSIGN_OR_RETURN(file, ReadModelFile(place.file));
    RETURN_IF_ERROR(ReadPipelineModel(file, reading, model));
  } else {
    if (!place.settings.empty()) {
      const absl::StatusOr<std::optional<ModelFile>> settings = ReadModelSettings(place.settings);
      RETURN_IF_ERROR(WithContext(place.settings.string(), settings.status()));
      file = settings->value_or(file);
    }
    ModelFile own;
    RETURN_IF_ERROR(ReadImportedModel(place, reading, model, own));
    // The files beside it win.
    if (file.labels.empty() && place.labels.empty()) file.labels = std::move(own.labels);
    if (!file.image && place.preprocessor.empty()) file.image = std::move(own.image);
    if (!file.description.empty()) model.description = file.description;
    RETURN_IF_ERROR(AddLabels(place, std::move(file.labels), model));
  }
  AddImageInputs(place, std::move(file.image), reading.limits, model);
  return absl::OkStatus();
}

void PrintPorts(absl::string_view kind, const std::vector<Port>& ports, std::ostream& out) {
  for (const Port& port : ports) {
    out << "  " << kind << port.name << ": "
        << (port.any_rank ? absl::StrCat(Name(port.spec.dtype), " of any shape")
                          : ToString(port.spec))
        << '\n';
  }
}

void PrintModel(const std::string& title, const Model& model, std::ostream& out) {
  out << title << (model.description.empty() ? "" : ": ") << model.description << '\n';
  PrintPorts("input  ", model.inputs, out);
  PrintPorts("output ", model.outputs, out);
  if (!model.labels.empty()) out << "  " << model.labels.size() << " labels\n";
  for (const auto& [input, images] : model.images) {
    if (images.ok()) out << "  images for " << input << ": " << (*images)->Describe() << '\n';
  }
}

// Reads the models that others call, as they are needed.
class CalleeReader {
 public:
  CalleeReader(const ModelListing& listing, const ModelOptions& options, const Limits& limits)
      : listing_(listing),
        reading_{options, limits, nullptr, std::bind_front(&CalleeReader::Find, this)} {}

  absl::StatusOr<ModelPtr> Find(const std::string& name, const std::string& version) {
    const auto known = models_.find({name, version});
    if (known != models_.end()) return known->second;
    absl::StatusOr<ModelPtr>& model = models_[{name, version}] =
        Invalid("the model ", name, " calls itself");
    return model = Read(name, version);
  }

  const ModelReading& reading() const { return reading_; }

 private:
  absl::StatusOr<ModelPtr> Read(const std::string& name, const std::string& version) {
    if (!listing_.contains(name)) return Invalid("there is no model \"", Printable(name), "\"");
    ASSIGN_OR_RETURN(const std::vector<ModelPlace> places, listing_.at(name));
    for (const ModelPlace& place : places) {
      if (!version.empty() && version != absl::StrCat(place.version)) continue;
      ASSIGN_OR_RETURN(Model model, ReadModel(name, place, reading_));
      return std::make_shared<const Model>(std::move(model));
    }
    return Invalid("the model ", name, " has no version \"", Printable(version), "\"");
  }

  const ModelListing& listing_;
  const ModelReading reading_;
  std::map<std::pair<std::string, std::string>, absl::StatusOr<ModelPtr>> models_;
};

}  // namespace

absl::StatusOr<ModelListing> FindModels(const ModelOptions& options) {
  if (options.root.empty()) return ModelListing();
  ASSIGN_OR_RETURN(ModelListing listing, ListModels(options.root, !options.only_name.empty()));
  if (options.only_name.empty() || listing.empty()) return listing;
  if (listing.size() > 1) {
    return Invalid("--model_name is for one model, but ", options.root.string(), " holds ",
                   listing.size());
  }
  return ModelListing{{options.only_name, std::move(listing.begin()->second)}};
}

absl::Status CheckListing(const ModelOptions& options, const ModelListing& listing) {
  for (const std::string& name : options.load_first) {
    if (name == "*" || listing.contains(name)) continue;
    return Invalid("--load_model names \"", Printable(name), "\", which --models lacks");
  }
  if (options.root.empty() || options.control != ModelControl::kNone) return absl::OkStatus();
  if (listing.empty()) {
    return Invalid(
        options.root.string(),
        " holds no model; each is an .onnx or .tflite file, or a folder with one or with a ",
        kModelFileName);
  }
  for (const auto& [name, half] : options.half) {
    if (name.empty() || listing.contains(name)) continue;
    return Invalid("--precision names the model \"", Printable(name), "\", which --models lacks");
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> ReadModel(const std::string& name, const ModelPlace& place,
                                const ModelReading& reading) {
  if (!place.ignored_settings.empty()) {
    Log(LogLevel::kWarning, "of the config.pbtxt of the model ", name,
        ", these settings are ignored: ", absl::StrJoin(place.ignored_settings, ", "));
  }
  if (place.hides_versions) {
    Log(LogLevel::kWarning, "ignoring the numbered folders beside ", place.file.string(),
        "; to serve them as versions, move the pipeline into the folder 1");
  }
  if (reading.options.IsHalf(name) && place.format == ModelPlace::Format::kPipeline) {
    Log(LogLevel::kWarning, "--precision does not apply to the model ", name,
        ", which is a pipeline");
  }
  Model model{name, place.format, absl::StrCat(place.version)};
  RETURN_IF_ERROR(WithContext(place.file.string(), ReadFiles(place, reading, model)));
  return model;
}

absl::Status CheckModels(const ModelOptions& options, const Limits& limits, std::ostream& out) {
  if (options.root.empty()) return Invalid("--check needs --models");
  ASSIGN_OR_RETURN(const ModelListing listing, FindModels(options));
  RETURN_IF_ERROR(CheckListing(options, listing));
  CalleeReader callees(listing, options, limits);
  int broken = 0;
  for (const auto& [name, versions] : listing) {
    bool sound = versions.ok();
    if (!sound) out << name << " is broken: " << versions.status().message() << '\n';
    for (const ModelPlace& place : versions.value_or(std::vector<ModelPlace>())) {
      const std::string title =
          versions->size() == 1 ? name : absl::StrCat(name, ", version ", place.version);
      const absl::StatusOr<Model> model = ReadModel(name, place, callees.reading());
      sound &= model.ok();
      if (model.ok()) {
        PrintModel(title, *model, out);
      } else {
        out << title << " is broken: " << model.status().message() << '\n';
      }
    }
    broken += sound ? 0 : 1;
  }
  out.flush();
  if (broken == 0) return absl::OkStatus();
  return Invalid(broken, " of ", listing.size(), " models cannot be served");
}

}  // namespace opserve
