#include "kernels/tuning/tuning_file.h"

#include <unistd.h>

#include <fstream>
#include <set>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "kernels/tuning/trials.h"

namespace opserve {
namespace {

constexpr absl::string_view kFormat = "opserve-tuning 1";

std::map<std::string, std::set<int>> AllowedValues() {
  std::map<std::string, std::set<int>> allowed;
  for (const KernelShape shape : {KernelShape::kCpu, KernelShape::kGpu}) {
    for (const Trial& trial : Trials(shape)) {
      for (const Tuning& candidate : trial.candidates) {
        for (const auto& [setting, value] : candidate) allowed[setting].insert(value);
      }
    }
  }
  return allowed;
}

}  // namespace

std::filesystem::path TuningPath(const std::filesystem::path& cache_dir, const DeviceInfo& device) {
  std::string name = device.name;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !absl::ascii_isalnum(c); }, '-');
  return cache_dir / "tuning" /
         (name + (device.traits.shape == KernelShape::kCpu ? ".cpu.txt" : ".gpu.txt"));
}

absl::StatusOr<TuningFile> ReadTuning(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (std::error_code error; !file && !std::filesystem::exists(path, error)) return TuningFile{};
  std::ostringstream bytes;
  bytes << file.rdbuf();
  ASSIGN_OR_RETURN(const std::string text, DecodeText(path.string(), bytes.str()));
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  if (absl::StripAsciiWhitespace(line) != kFormat) {
    return Invalid(path.string(), " does not begin with \"", kFormat, "\"");
  }
  const std::map<std::string, std::set<int>> allowed = AllowedValues();
  TuningFile read;
  for (int number = 2; std::getline(lines, line); ++number) {
    const std::vector<std::string> words =
        absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(" \t"), absl::SkipEmpty());
    if (words.empty()) continue;
    const std::string place = absl::StrCat(path.string(), ":", number, ": ");
    int value = 0;
    if (words.size() != 2 || !absl::SimpleAtoi(words[1], &value)) {
      return Invalid(place, "\"", Printable(line), "\" must be a setting and a number");
    }
    const auto setting = allowed.find(words[0]);
    if (setting == allowed.end()) {
      read.ignored.push_back(
          absl::StrCat(place, "there is no setting \"", Printable(words[0]), "\""));
    } else if (!setting->second.contains(value)) {
      read.ignored.push_back(
          absl::StrCat(place, words[0], " must be one of ", absl::StrJoin(setting->second, ", ")));
    } else {
      read.tuning[words[0]] = value;
    }
  }
  return read;
}

absl::Status WriteTuning(const std::filesystem::path& path, const Tuning& tuning) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  const std::filesystem::path staged = absl::StrCat(path.string(), ".", getpid());
  std::ofstream file(staged);
  file << kFormat
       << "\n# Written by opserved --tune. Delete this file to go back to the defaults.\n";
  for (const auto& [setting, value] : tuning) file << setting << ' ' << value << '\n';
  file.close();
  if (file) std::filesystem::rename(staged, path, error);
  if (file && !error) return absl::OkStatus();
  std::filesystem::remove(staged, error);
  return absl::FailedPreconditionError(absl::StrCat("cannot write ", path.string()));
}

}  // namespace opserve
