#include "formats/model_listing.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/model_file.h"
#include "formats/model_folder.h"
#include "formats/triton_config.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

constexpr char kOnnxFileName[] = "model.onnx";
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

bool IsOnnxFile(const fs::path& path) {
  return absl::EqualsIgnoreCase(path.extension().string(), ".onnx") && !IsFolder(path);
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

ModelPlace PlaceOfFile(const fs::path& file) {
  return {.file = file,
          .labels = FirstThatExists({fs::path(file).replace_extension(".labels.txt"),
                                     file.parent_path() / "labels.txt"})};
}

// Those in the folder, or else in its folder onnx, where Hugging Face repositories have them.
// Triton gives a model with external data a folder that is named like its file.
std::vector<fs::path> OnnxFilesIn(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& place : {folder, folder / kHubFolderName}) {
    for (const fs::path& entry : EntriesOf(place).value_or(std::vector<fs::path>())) {
      if (IsOnnxFile(entry) || entry.filename() == kOnnxFileName) files.push_back(entry);
    }
    if (!files.empty()) break;
  }
  return files;
}

std::optional<int64_t> VersionOf(const fs::path& entry) {
  int64_t version = 0;
  if (!absl::SimpleAtoi(entry.filename().string(), &version) || !IsFolder(entry))
    return std::nullopt;
  return version;
}

// The newest version that has a model, and that the policy allows. Empty if there is none.
fs::path VersionFolder(const std::vector<fs::path>& entries, const TritonConfig& config) {
  std::pair<int64_t, fs::path> newest{-1, {}};
  for (const fs::path& entry : entries) {
    const std::optional<int64_t> version = VersionOf(entry);
    if (!version || (config.model_file.empty() ? OnnxFilesIn(entry).empty()
                                               : !Exists(entry / config.model_file)))
      continue;
    if (config.versions.empty() || std::ranges::count(config.versions, *version) > 0) {
      newest = std::max(newest, {*version, entry});
    }
  }
  return newest.second;
}

// `name` if there is one. Otherwise model.onnx, or else the only ONNX file.
absl::StatusOr<fs::path> OnnxFileIn(const fs::path& folder, const std::string& name) {
  const std::string wanted = name.empty() ? kOnnxFileName : name;
  const fs::path file = FirstThatExists({folder / wanted, folder / kHubFolderName / wanted});
  if (!file.empty()) return IsFolder(file) ? file / kOnnxFileName : file;
  if (!name.empty())
    return Invalid(folder.string(), " has no ", Printable(name), ", which its ", kConfigFileName,
                   " names");
  const std::vector<fs::path> files = OnnxFilesIn(folder);
  if (files.size() == 1) return files[0];
  if (files.empty()) return Invalid(folder.string(), " has no ", wanted, " or ", kModelFileName);
  return Invalid(folder.string(), " has no ", wanted,
                 ", and several other ONNX files; to serve them all, pass --models=",
                 files[0].parent_path().string());
}

absl::StatusOr<ModelPlace> PlaceOfFolder(const fs::path& folder) {
  if (Exists(folder / kModelFileName)) {
    return ModelPlace{folder / kModelFileName, ModelPlace::Format::kPipeline};
  }
  TritonConfig config;
  if (Exists(folder / kConfigFileName)) {
    ASSIGN_OR_RETURN(config, ReadTritonConfig(folder / kConfigFileName));
  }
  ASSIGN_OR_RETURN(const std::vector<fs::path> entries, EntriesOf(folder));
  const fs::path version = VersionFolder(entries, config);
  if (version.empty() && !config.versions.empty()) {
    return Invalid(folder.string(), " has none of the versions that its ", kConfigFileName,
                   " names");
  }
  ASSIGN_OR_RETURN(const fs::path file,
                   OnnxFileIn(version.empty() ? folder : version, config.model_file));
  ModelPlace place = PlaceOfFile(file);
  if (!version.empty()) place.version = version.filename();
  if (place.labels.empty()) place.labels = FirstThatExists({folder / "labels.txt"});
  place.layouts = std::move(config.layouts);
  place.ignored_settings = std::move(config.ignored);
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

bool HoldsModel(const fs::path& entry) {
  if (!IsFolder(entry)) return IsOnnxFile(entry);
  return Exists(entry / kModelFileName) || PlaceOfFolder(entry).ok() ||
         Exists(entry / kConfigFileName) || !OnnxFilesIn(entry).empty();
}

// `holders` are those of its entries that hold a model.
bool IsOneModel(const fs::path& folder, const std::vector<fs::path>& holders) {
  if (Exists(folder / kModelFileName)) return true;
  if (std::ranges::any_of(holders, [](const fs::path& e) { return Exists(e / kModelFileName); }))
    return false;
  const auto is_part = [](const fs::path& e) {
    return VersionOf(e) || e.filename() == kHubFolderName;
  };
  return Exists(folder / kConfigFileName) ||
         (!holders.empty() && std::ranges::all_of(holders, is_part));
}

}  // namespace

absl::StatusOr<std::map<std::string, absl::StatusOr<ModelPlace>>> ListModels(const fs::path& root) {
  std::map<std::string, absl::StatusOr<ModelPlace>> models;
  std::error_code error;
  if (fs::is_regular_file(root, error) && root.filename() != kModelFileName) {
    models[root.stem()] = PlaceOfFile(root);
    return models;
  }
  if (IsOnnxFile(root)) return Invalid(root.string(), ": there is no such file");
  ASSIGN_OR_RETURN(std::vector<fs::path> entries, EntriesOf(root));
  std::vector<fs::path> holders;
  std::ranges::copy_if(entries, std::back_inserter(holders), HoldsModel);
  // The folders beside a lone file are its own, such as those of its test data.
  if (holders.size() == 1 && IsOnnxFile(holders[0])) entries = holders;
  if (IsOneModel(root, holders)) {
    const fs::path folder = fs::canonical(root, error);
    models[folder.filename()] = PlaceOfFolder(folder);
    return models;
  }
  for (const fs::path& entry : entries) {
    if (!IsFolder(entry)) continue;
    models[entry.filename()] = PlaceOfFolder(entry);
  }
  for (const fs::path& entry : entries) {
    if (!IsOnnxFile(entry)) continue;
    const auto [model, added] = models.emplace(entry.stem(), PlaceOfFile(entry));
    // A folder that is no model may hold the file's external data. A pipeline keeps its name.
    if (added || (model->second.ok() && model->second->format == ModelPlace::Format::kPipeline))
      continue;
    model->second = !model->second.ok() ? absl::StatusOr<ModelPlace>(PlaceOfFile(entry))
                                        : Invalid(entry.string(), " and ",
                                                  model->second->file.string(), " have one name");
  }
  if (models.empty()) {
    return Invalid(root.string(),
                   " holds no model; each is an .onnx file, or a folder with one or with a ",
                   kModelFileName);
  }
  return models;
}

}  // namespace opserve
