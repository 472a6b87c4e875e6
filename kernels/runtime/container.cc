#include "kernels/runtime/container.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace opserve {
namespace {

// Of one group alone. Version 2 writes "max" for none, and version 1 writes -1.
std::optional<double> QuotaOf(const std::filesystem::path& group) {
  double time = 0;
  double period = 0;
  if (std::ifstream both(group / "cpu.max"); both) {
    both >> time >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return std::ceil(time / period);
}

// Where a limit of `controller` on this process may be. A container often sees its own group at the
// top, and then the folders below do not exist.
std::vector<std::filesystem::path> Groups(const std::string& controller) {
  std::vector<std::filesystem::path> groups;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {  // ID:CONTROLLERS:PATH
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool version_1 = !fields[1].empty();
    if (version_1 && !absl::StrContains("," + fields[1] + ",", "," + controller + ",")) continue;
    groups.emplace_back(version_1 ? "/sys/fs/cgroup/" + controller : "/sys/fs/cgroup");
    for (const auto& name : std::filesystem::path(fields[2]).relative_path()) {
      groups.push_back(groups.back() / name);
    }
  }
  return groups;
}

}  // namespace

std::optional<int> CpuQuota() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  const int cores = known ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  double tightest = cores;
  for (const std::filesystem::path& group : Groups("cpu")) {
    tightest = std::min(tightest, QuotaOf(group).value_or(tightest));
  }
  return tightest < cores ? std::optional(static_cast<int>(tightest)) : std::nullopt;
}

int64_t MemoryLimitBytes() {
  int64_t tightest = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  for (const std::filesystem::path& group : Groups("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (int64_t bytes = 0; std::ifstream(group / name) >> bytes) {
        tightest = std::min(tightest, bytes);
      }
    }
  }
  return tightest;
}

}  // namespace opserve
