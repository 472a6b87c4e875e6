#include "server/models/load.h"

#include <malloc.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/log.h"
#include "server/models/readers.h"
#include "server/models/warm.h"

namespace opserve {
namespace {

// Without `engines`, it is only read.
absl::StatusOr<Model> LoadModel(const std::string& name, const absl::StatusOr<ModelPlace>& place,
                                const Limits& limits, const ModelOptions& options,
                                Engines* engines) {
  RETURN_IF_ERROR(place.status());
  if (!place->ignored_settings.empty()) {
    Log(LogLevel::kWarning, "of the config.pbtxt of the model ", name,
        ", these settings are ignored: ", absl::StrJoin(place->ignored_settings, ", "));
  }
  if (options.IsHalf(name) && place->format != ModelPlace::Format::kOnnx) {
    Log(LogLevel::kWarning, "--precision does not apply to the model ", name,
        ", which is a pipeline");
  }
  Model model{name, place->format, place->version};
  Device* const device = engines == nullptr ? nullptr : engines->devices().front();
  absl::Status status = place->format == ModelPlace::Format::kOnnx
                            ? ReadOnnxModel(*place, limits, options, model)
                            : ReadPipelineModel(*place, limits, options.fuse, device, model);
  if (status.ok() && engines != nullptr) status = Warm(model, *engines);
  RETURN_IF_ERROR(WithContext(place->file.string(), status));
  return model;
}

template <class Places>
absl::Status CheckNames(const ModelOptions& options, const Places& places) {
  for (const auto& [name, half] : options.half) {
    if (name.empty() || places.contains(name)) continue;
    return Invalid("--precision names the model \"", Printable(name), "\", which --models lacks");
  }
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

}  // namespace

absl::StatusOr<Models> LoadModels(const std::filesystem::path& root, const Limits& limits,
                                  const ModelOptions& options, Engines& engines,
                                  BrokenModels* broken) {
  ASSIGN_OR_RETURN(const auto places, ListModels(root));
  RETURN_IF_ERROR(CheckNames(options, places));
  Models models;
  size_t number = 0;
  for (const auto& [name, place] : places) {
    Log(LogLevel::kInfo, "loading the model ", name, " (", ++number, " of ", places.size(), ")");
    const Clock::time_point start = Clock::now();
    absl::StatusOr<Model> model = LoadModel(name, place, limits, options, &engines);
    // What held the file and the weights before they were packed.
    for (Device* const device : engines.devices()) device->FreeIdleBuffers();
    malloc_trim(0);
    if (model.ok()) {
      const std::chrono::duration<double> time = Clock::now() - start;
      Log(LogLevel::kInfo, "the model ", name,
          absl::StrFormat(" is ready after %.1f s", time.count()));
      models.emplace(name, *std::move(model));
    } else if (broken != nullptr) {
      Log(LogLevel::kWarning, "skipping the model ", name, ": ", model.status().message());
      broken->emplace(name, model.status());
    } else {
      return model.status();
    }
  }
  return models;
}

absl::Status CheckModels(const std::filesystem::path& root, const Limits& limits,
                         const ModelOptions& options, std::ostream& out) {
  if (root.empty()) return Invalid("--check needs --models");
  ASSIGN_OR_RETURN(const auto places, ListModels(root));
  RETURN_IF_ERROR(CheckNames(options, places));
  int broken = 0;
  for (const auto& [name, place] : places) {
    const absl::StatusOr<Model> model = LoadModel(name, place, limits, options, nullptr);
    if (!model.ok()) {
      ++broken;
      out << name << " is broken: " << model.status().message() << '\n';
      continue;
    }
    out << name << (model->description.empty() ? "" : ": ") << model->description << '\n';
    PrintPorts("input  ", model->inputs, out);
    PrintPorts("output ", model->outputs, out);
    if (!model->labels.empty()) out << "  " << model->labels.size() << " labels\n";
  }
  out.flush();
  if (broken == 0) return absl::OkStatus();
  return Invalid(broken, " of ", places.size(), " models cannot be served");
}

}  // namespace opserve
