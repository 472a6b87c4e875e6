#include "kernels/runtime/drivers.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kernels/runtime/container.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

struct BrokenDriver {
  fs::path library;
  std::string error;
};

// Each .icd file names one driver's library.
std::vector<BrokenDriver> BrokenDrivers() {
  const std::string chosen = Variable("OCL_ICD_VENDORS");
  const fs::path vendors = chosen.empty() ? "/etc/OpenCL/vendors" : chosen;
  std::error_code no_folder;
  std::vector<fs::path> files{vendors};
  files.insert(files.end(), fs::directory_iterator(vendors, no_folder), {});
  std::vector<BrokenDriver> broken;
  for (const fs::path& file : files) {
    std::string library;
    if (file.extension() != ".icd" || !std::getline(std::ifstream(file), library)) continue;
    if (dlopen(library.c_str(), RTLD_LAZY) == nullptr) broken.push_back({library, dlerror()});
  }
  return broken;
}

}  // namespace

fs::path DefaultCacheDir() {
  if (const fs::path cache = Variable("XDG_CACHE_HOME"); cache.is_absolute()) {
    return cache / "opserve";
  }
  const fs::path home = Variable("HOME");
  return home.empty() ? home : home / ".cache" / "opserve";
}

void RestartIfADriverNeedsIt(char** argv) {
  const std::string preloaded = Variable("LD_PRELOAD");
  if (absl::StrContains(preloaded, "libstdc++")) return;
  for (const auto& [library, error] : BrokenDrivers()) {
    if (!library.is_absolute() || !absl::StrContains(error, "libstdc++")) continue;
    for (const fs::path& folder : {library.parent_path(), library.parent_path().parent_path()}) {
      const fs::path newer = folder / "libstdc++.so.6";
      std::error_code ignored;
      if (!fs::exists(newer, ignored)) continue;
      setenv("LD_PRELOAD", absl::StrCat(preloaded, " ", newer.string()).c_str(), /*replace=*/1);
      execv(fs::read_symlink("/proc/self/exe", ignored).c_str(), argv);
    }
  }
}

void ConfigureDrivers(const fs::path& folder) {
  if (!folder.empty()) setenv("POCL_CACHE_DIR", (folder / "pocl").c_str(), /*replace=*/0);
  // Otherwise PoCL compiles each kernel again at its first launch, and stalls every queue
  // meanwhile.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", /*replace=*/0);
  // PoCL counts the cores that it may run on, and takes no notice of a quota.
  if (const std::optional<int> quota = CpuQuota()) {
    setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(*quota).c_str(), /*replace=*/0);
  }
  // Intel's CPU runtime vectorizes across the items of a group, and crashes on some integer sums.
  // A CPU's kernels have groups of one item, so they lose nothing.
  setenv("CL_CONFIG_USE_VECTORIZER", "False", /*replace=*/0);
}

std::string ExtraBuildOptions() { return Variable("POCL_EXTRA_BUILD_FLAGS"); }

void RestoreDriverFolder() {
  std::error_code ignored;  // The build that follows reports a folder that cannot be made.
  fs::create_directories(Variable("POCL_CACHE_DIR"), ignored);
}

std::vector<std::string> DriverErrors() {
  std::vector<std::string> errors;
  for (const auto& [library, error] : BrokenDrivers()) {
    errors.push_back(absl::StrCat("the driver ", library.string(), " cannot be loaded: ", error));
  }
  return errors;
}

}  // namespace opserve
