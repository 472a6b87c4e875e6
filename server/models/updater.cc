#include "server/models/updater.h"

#include <malloc.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/log.h"
#include "server/models/warm.h"

namespace opserve {
namespace {

bool LacksCallee(const absl::Status& error) {
  return !error.ok() && ReasonOf(error) == Reason::kModelNotFound;
}

// Whether the same files may load once other models have come or gone.
bool MayMend(const absl::Status& error) {
  return LacksCallee(error) || absl::IsResourceExhausted(error);
}

std::string TitleOf(const std::string& name, int64_t version) {
  return absl::StrCat("the model ", name, ", version ", version);
}

// A broken recipe does not stop a model, unless that would take images away from its callers.
absl::Status CheckImagesStay(const Model& serving, const Model& next) {
  for (const auto& [input, images] : next.images) {
    if (ImagesOf(serving, input) != nullptr) RETURN_IF_ERROR(images.status());
  }
  return absl::OkStatus();
}

// Before a pipeline's weights are read.
int64_t ArrayBytesIn(const std::filesystem::path& folder) {
  int64_t bytes = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder, error), end; file != end;
       file.increment(error)) {
    if (file->path().extension() == ".npy") bytes += static_cast<int64_t>(file->file_size(error));
  }
  return bytes;
}

}  // namespace

Updater::Updater(const ModelOptions& options, const Limits& limits, Engines& engines,
                 Repository& repository)
    : options_(options), limits_(limits), engines_(engines), repository_(repository) {}

absl::Status Updater::Update(const ModelListing& listing, Occasion occasion) {
  absl::Status first_error;
  std::list<std::string> waiting;
  for (const auto& [name, places] : listing) waiting.push_back(name);
  // A model that calls others waits for them, as long as any model gets on.
  for (bool may_wait = true; !waiting.empty();) {
    const size_t before = waiting.size();
    for (auto name = waiting.begin(); name != waiting.end();) {
      const absl::Status status = UpdateModel(*name, listing.at(*name), occasion, may_wait);
      if (may_wait && LacksCallee(status)) {
        ++name;
        continue;
      }
      if (occasion == Occasion::kStart && !options_.skip_broken) RETURN_IF_ERROR(status);
      first_error.Update(status);
      name = waiting.erase(name);
    }
    may_wait = waiting.size() < before;
  }
  return first_error;
}

absl::Status Updater::UpdateModel(const std::string& name, const ModelVersions& places,
                                  Occasion occasion, bool may_wait) {
  Repository::Entry entry = repository_.Get(name);
  const auto report = [&](const absl::Status& problem) {
    if (occasion == Occasion::kStart && !options_.skip_broken) return;
    Log(LogLevel::kWarning,
        repository_.Find(name, "").ok() ? "keeping what is loaded of" : "skipping", " the model ",
        name, ": ", problem.message());
  };
  if (std::exchange(entry.problem, places.status()) != places.status() && !places.ok())
    report(places.status());
  if (!places.ok()) {
    repository_.Set(name, entry);
    return places.status();
  }
  const bool others_changed = changes_seen_[name] != changes_;
  absl::Status first_error;
  for (const ModelPlace& place : *places) {
    const std::string fingerprint = FingerprintOf(place);
    Repository::Version& held = entry.versions[place.version];
    const bool retried = !held.problem.ok() &&
                         (occasion != Occasion::kPoll || (others_changed && MayMend(held.problem)));
    if (held.fingerprint == fingerprint && !retried) continue;
    absl::StatusOr<ModelPtr> model = Load(name, place, held.model);
    if (model.ok() && occasion != Occasion::kStart && FingerprintOf(place) != fingerprint) {
      Retire(*std::move(model));
      model = absl::FailedPreconditionError(
          absl::StrCat(place.file.string(), " changed while it was read"));
    }
    if (may_wait && LacksCallee(model.status())) return model.status();
    held.problem = model.status();
    held.fingerprint = fingerprint;
    if (model.ok()) Retire(std::exchange(held.model, *std::move(model)));
    repository_.Set(name, entry);
    if (!held.problem.ok()) report(held.problem);
    first_error.Update(held.problem);
  }
  // Until the newest version serves, those that it replaces go on.
  const bool replaced = entry.versions[places->front().version].model != nullptr;
  std::erase_if(entry.versions, [&](const auto& held) {
    const auto& [number, version] = held;
    if (std::ranges::count(*places, number, &ModelPlace::version) > 0) return false;
    if (version.model == nullptr) return true;
    if (!replaced) return false;
    Log(LogLevel::kInfo, "unloading ", TitleOf(name, number));
    Retire(version.model);
    return true;
  });
  repository_.Set(name, std::move(entry));
  changes_seen_[name] = changes_;
  return first_error;
}

absl::StatusOr<ModelPtr> Updater::Load(const std::string& name, const ModelPlace& place,
                                       const ModelPtr& old) {
  const std::string title = TitleOf(name, place.version);
  Log(LogLevel::kInfo, "loading ", title);
  const Clock::time_point start = Clock::now();
  FreeRetired();
  const auto load = [&]() -> absl::StatusOr<Model> {
    const auto about_file = std::bind_front(WithContext, place.file.string());
    if (place.format == ModelPlace::Format::kPipeline)
      RETURN_IF_ERROR(about_file(CheckRoom(ArrayBytesIn(place.folder))));
    const ModelReading reading{options_, limits_, engines_.devices().front(),
                               std::bind_front(&Repository::Find, &repository_)};
    ASSIGN_OR_RETURN(Model model, ReadModel(name, place, reading));
    const ModelPtr serving = old != nullptr ? old : repository_.Find(name, "").value_or(nullptr);
    if (serving != nullptr) RETURN_IF_ERROR(CheckImagesStay(*serving, model));
    RETURN_IF_ERROR(about_file(CheckRoom(model.weight_bytes)));
    RETURN_IF_ERROR(about_file(Warm(model, engines_)));
    return model;
  };
  absl::StatusOr<Model> model = load();
  FreeMemory();  // What held the file, and the weights before they were packed.
  RETURN_IF_ERROR(model.status());
  model->statistics =
      old != nullptr ? old->statistics : std::make_shared<Statistics>(name, model->version);
  const std::chrono::duration<double> time = Clock::now() - start;
  Log(LogLevel::kInfo, title, absl::StrFormat(", is ready after %.1f s", time.count()));
  for (const auto& [input, images] : model->images) {
    if (images.ok())
      Log(LogLevel::kInfo, "images for its input ", input, ": ", (*images)->Describe());
  }
  ++changes_;
  return std::make_shared<const Model>(*std::move(model));
}

absl::Status Updater::CheckRoom(int64_t bytes) const {
  int64_t others = 0;
  for (const ModelPtr& model : repository_.Loaded()) others += model->weight_bytes;
  for (const ModelPtr& model : retired_) others += model->weight_bytes;
  if (others + bytes <= limits_.max_model_bytes) return absl::OkStatus();
  return OverLimit(
      absl::StrCat("its weights take ", bytes, " bytes beside the ", others, " that are loaded"),
      limits_, &Limits::max_model_bytes);
}

void Updater::Unload(const std::string& name) {
  for (const auto& [number, held] : repository_.Get(name).versions) {
    if (held.model != nullptr) Log(LogLevel::kInfo, "unloading ", TitleOf(name, number));
    Retire(held.model);
  }
  repository_.Set(name, {});
  changes_seen_.erase(name);
}

void Updater::Retire(ModelPtr model) {
  if (model != nullptr) retired_.push_back(std::move(model));
}

bool Updater::FreeRetired() {
  if (retired_.remove_if([](const ModelPtr& model) { return model.use_count() == 1; }) > 0) {
    ++changes_;
    FreeMemory();
  }
  return !retired_.empty();
}

void Updater::FreeMemory() {
  for (Engine* const engine : engines_.all()) engine->FreeMemory();
  malloc_trim(0);
}

}  // namespace opserve
