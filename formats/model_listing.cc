#include "formats/model_listing.h"

#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/hub_config.h"
#include "formats/model_file.h"
#include "formats/model_folder.h"
#include "formats/triton_config.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

constexpr char kOnnxFileName[] = "model.onnx";
constexpr char kTfliteFileName[] = "model.tflite";
constexpr char kHubFolderName[] = "onnx";
constexpr char kConfigFileName[] = "config.pbtxt";

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool IsFolder(const fs::path& path) {
  std::error_code dangling;
  return fs::is_directory(path, dangling);
}

bool HasExtension(const fs::path& path, absl::string_view extension) {
  return absl::EqualsIgnoreCase(path.extension().string(), extension);
}

// Of a model that was exported to both formats, the ONNX file counts.
bool IsModelFile(const fs::path& path) {
  const bool tflite =
      HasExtension(path, ".tflite") && !Exists(fs::path(path).replace_extension(".onnx"));
  return (tflite || HasExtension(path, ".onnx")) && !IsFolder(path);
}

// Without those that volumes, archives and tools leave around.
absl::StatusOr<std::vector<fs::path>> EntriesOf(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> entries;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name.starts_with("__") || name == "lost+found") continue;
    entries.push_back(entry->path());
  }
  if (error) return Invalid("cannot list the models in ", folder.string(), ": ", error.message());
  std::ranges::sort(entries);
  return entries;
}

fs::path FirstThatExists(std::initializer_list<fs::path> paths) {
  const auto* const found = std::ranges::find_if(paths, Exists);
  return found == paths.end() ? fs::path() : *found;
}

bool HasSettings(const fs::path& folder) {
  return Exists(folder / kModelFileName) &&
         ReadModelSettings(folder / kModelFileName).value_or(std::nullopt).has_value();
}

// What the file's own folder lacks may lie in `outer`, which is the model's folder.
ModelPlace PlaceOfFile(const fs::path& file, fs::path outer = {}) {
  const fs::path folder = file.parent_path();
  if (outer.empty()) outer = folder.filename() == kHubFolderName ? folder.parent_path() : folder;
  const auto beside = [&](const char* name) {
    return FirstThatExists({folder / name, outer / name});
  };
  using enum ModelPlace::Format;
  return {.file = file,
          .format = HasExtension(file, ".tflite") ? kTflite : kOnnx,
          .labels = FirstThatExists(
              {fs::path(file).replace_extension(".labels.txt"), beside("labels.txt")}),
          .settings = beside(kModelFileName),
          .preprocessor = beside(kPreprocessorFileName),
          .hub_config = beside(kHubConfigFileName)};
}

// Those in the folder, or else in its folder onnx, where Hugging Face repositories have them.
// Triton gives a model with external data a folder that is named like its file.
std::vector<fs::path> ModelFilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& place : {folder, folder / kHubFolderName}) {
    for (const fs::path& entry : EntriesOf(place).value_or(std::vector<fs::path>())) {
      if (IsModelFile(entry) || entry.filename() == kOnnxFileName) files.push_back(entry);
    }
    if (!files.empty()) break;
  }
  return files;
}

std::optional<int64_t> VersionOf(const fs::path& entry) {
  int64_t version = 0;
  if (!absl::SimpleAtoi(entry.filename().string(), &version) || version < 0 || !IsFolder(entry))
    return std::nullopt;
  return version;
}

using VersionFolders = std::map<int64_t, fs::path, std::greater<>>;

// Those that have a model, and that the policy allows.
VersionFolders VersionsAmong(const std::vector<fs::path>& entries, const TritonConfig& config) {
  VersionFolders folders;
  for (const fs::path& entry : entries) {
    const std::optional<int64_t> version = VersionOf(entry);
    if (!version ||
        (!config.versions.empty() && std::ranges::count(config.versions, *version) == 0))
      continue;
    if (config.model_file.empty() ? !ModelFilesIn(entry).empty() || Exists(entry / kModelFileName)
                                  : Exists(entry / config.model_file)) {
      folders.emplace(*version, entry);
    }
  }
  while (config.latest > 0 && folders.size() > config.latest)
    folders.erase(std::prev(folders.end()));
  return folders;
}

// `name` if there is one. Otherwise model.onnx or model.tflite, or else the only such file.
absl::StatusOr<fs::path> ModelFileIn(const fs::path& folder, const std::string& name) {
  const std::string wanted = name.empty() ? kOnnxFileName : name;
  const fs::path file = FirstThatExists({folder / wanted, folder / kHubFolderName / wanted});
  if (!file.empty()) return IsFolder(file) ? file / kOnnxFileName : file;
  if (!name.empty())
    return Invalid(folder.string(), " has no ", Printable(name), ", which its ", kConfigFileName,
                   " names");
  if (Exists(folder / kTfliteFileName)) return folder / kTfliteFileName;
  const std::vector<fs::path> files = ModelFilesIn(folder);
  if (files.size() == 1) return files[0];
  if (files.empty()) return Invalid(folder.string(), " has no ", wanted, " or ", kModelFileName);
  return Invalid(folder.string(), " has no ", wanted,
                 ", and several other model files; to serve them all, pass --models=",
                 files[0].parent_path().string());
}

// Whether the folder has a model.txtpb that is more than the settings of another file.
bool HoldsPipeline(const fs::path& folder, bool has_others) {
  return Exists(folder / kModelFileName) && !(has_others && HasSettings(folder));
}

// `own` is the version's folder, or else the model's.
absl::StatusOr<ModelPlace> PlaceOfVersion(const fs::path& own, const fs::path& folder,
                                          const TritonConfig& config, bool pipeline) {
  ASSIGN_OR_RETURN(const fs::path file,
                   pipeline ? own / kModelFileName : ModelFileIn(own, config.model_file));
  ModelPlace place = PlaceOfFile(file, folder);
  place.folder = own;
  if (pipeline) {
    place.format = ModelPlace::Format::kPipeline;
    return place;
  }
  place.triton_config = FirstThatExists({folder / kConfigFileName});
  place.layouts = config.layouts;
  place.ignored_settings = config.ignored;
  for (const auto& [output, name] : config.label_files) {
    if (!place.labelled_output.empty()) {
      place.ignored_settings.push_back(absl::StrCat("label_filename of ", Printable(output)));
      continue;
    }
    ASSIGN_OR_RETURN(place.labels, PathInside(folder / kConfigFileName, name));
    place.labelled_output = output;
  }
  return place;
}

ModelVersions VersionsIn(const fs::path& folder) {
  const absl::StatusOr<std::vector<fs::path>> entries = EntriesOf(folder);
  const bool has_file = !ModelFilesIn(folder).empty();
  const bool has_versions = entries.ok() && !VersionsAmong(*entries, {}).empty();
  if (HoldsPipeline(folder, has_file || has_versions)) {
    ModelPlace place = *PlaceOfVersion(folder, folder, {}, true);
    place.hides_versions = has_versions;
    return std::vector{place};
  }
  RETURN_IF_ERROR(entries.status());
  TritonConfig config;
  if (Exists(folder / kConfigFileName)) {
    ASSIGN_OR_RETURN(config, ReadTritonConfig(folder / kConfigFileName));
  }
  VersionFolders folders = VersionsAmong(*entries, config);
  if (folders.empty() && !config.versions.empty()) {
    return Invalid(folder.string(), " has none of the versions that its ", kConfigFileName,
                   " names");
  }
  const bool has_policy = config.latest > 0 || !config.versions.empty();
  if (folders.empty() || (!has_policy && ModelFileIn(folder, config.model_file).ok()))
    folders.emplace(1, folder);
  std::vector<ModelPlace> places;
  for (const auto& [version, own] : folders) {
    const bool pipeline = own != folder && HoldsPipeline(own, !ModelFilesIn(own).empty());
    ASSIGN_OR_RETURN(places.emplace_back(), PlaceOfVersion(own, folder, config, pipeline));
    places.back().version = version;
    if (places.size() > 1) places.back().ignored_settings.clear();  // One warning is enough.
  }
  return places;
}

bool HoldsModel(const fs::path& entry) {
  if (!IsFolder(entry)) return IsModelFile(entry);
  return Exists(entry / kModelFileName) || VersionsIn(entry).ok() ||
         Exists(entry / kConfigFileName) || !ModelFilesIn(entry).empty();
}

// `holders` are those of its entries that hold a model.
bool IsOneModel(const fs::path& folder, const std::vector<fs::path>& holders, bool expected) {
  if (HoldsPipeline(folder, !holders.empty())) return true;
  // Pipelines in numbered folders have always been models with those names.
  if (!expected &&
      std::ranges::any_of(holders, [](const fs::path& e) { return HoldsPipeline(e, true); }))
    return false;
  const auto is_part = [](const fs::path& e) {
    return VersionOf(e) || e.filename() == kHubFolderName;
  };
  return Exists(folder / kConfigFileName) ||
         (!holders.empty() && std::ranges::all_of(holders, is_part));
}

}  // namespace

absl::StatusOr<ModelListing> ListModels(const fs::path& root, bool expects_one) {
  std::error_code error;
  if (fs::is_regular_file(root, error) && root.filename() != kModelFileName) {
    return ModelListing{{root.stem(), std::vector{PlaceOfFile(root)}}};
  }
  if (IsModelFile(root)) return Invalid(root.string(), ": there is no such file");
  ASSIGN_OR_RETURN(std::vector<fs::path> entries, EntriesOf(root));
  std::vector<fs::path> holders;
  std::ranges::copy_if(entries, std::back_inserter(holders), HoldsModel);
  // The folders beside a lone file are its own, such as those of its test data.
  if (holders.size() == 1 && IsModelFile(holders[0])) entries = holders;
  if (IsOneModel(root, holders, expects_one)) {
    const fs::path folder = fs::canonical(root, error);
    return ModelListing{{folder.filename(), VersionsIn(folder)}};
  }
  ModelListing models;
  for (const fs::path& entry : entries) {
    if (IsFolder(entry)) models[entry.filename()] = VersionsIn(entry);
  }
  for (const fs::path& entry : entries) {
    if (!IsModelFile(entry)) continue;
    // A folder that is no model may hold the file's external data. A pipeline keeps its name.
    ModelVersions& model = models[entry.stem()];
    if (!model.ok()) {
      model = std::vector{PlaceOfFile(entry)};
    } else if (model->front().format != ModelPlace::Format::kPipeline) {
      model = Invalid(entry.string(), " and ", model->front().file.string(), " have one name");
    }
  }
  return models;
}

std::string FingerprintOf(const ModelPlace& place) {
  std::vector<fs::path> files{place.file,         place.labels,     place.settings,
                              place.preprocessor, place.hub_config, place.triton_config};
  const auto add_entries = [&](const fs::path& folder, const std::string& start) {
    for (fs::path& entry : EntriesOf(folder).value_or(std::vector<fs::path>())) {
      if (start.empty() || (entry.filename().string().starts_with(start) && !HoldsModel(entry)))
        files.push_back(std::move(entry));
    }
  };
  // The external data of a file that shares its folder is named after it.
  if (place.folder.empty()) {
    for (const char* const mark : {".", "_", "-"})
      add_entries(place.file.parent_path() / ".", place.file.stem().string() + mark);
  }
  files.push_back(place.folder);
  std::string text;
  constexpr size_t kMostFiles = 10000;
  for (size_t i = 0; i < std::min(files.size(), kMostFiles); ++i) {
    const fs::path file = std::move(files[i]);  // The list may grow.
    struct stat facts {};
    if (stat(file.c_str(), &facts) != 0) continue;
    std::error_code ignored;
    if (!S_ISDIR(facts.st_mode)) {
      absl::StrAppend(&text, file.string(), " ", facts.st_ino, " ", facts.st_size, " ",
                      facts.st_ctim.tv_sec, ".", facts.st_ctim.tv_nsec, "\n");
    } else if (file == place.folder || !fs::is_symlink(file, ignored)) {
      add_entries(file, "");
    }
  }
  return text;
}

}  // namespace opserve
