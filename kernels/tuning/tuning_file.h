// Where a device's tuning is kept: a text file beside the program cache.
//
//   opserve-tuning 1
//   # A comment.
//   pad.group 256
#pragma once

#include <filesystem>

#include "kernels/tuning/tuner.h"

namespace opserve {

// By the name of the device and its kernel shape, so it outlasts an update of the driver.
std::filesystem::path TuningPath(const std::filesystem::path& cache_dir, const DeviceInfo& device);

struct TuningFile {
  Tuning tuning;
  // Why each of the other lines is left out. Another release may have had its setting or its value.
  std::vector<std::string> ignored;
};

// Empty if there is no such file. Fails, naming the line, on what is not a setting and a number.
absl::StatusOr<TuningFile> ReadTuning(const std::filesystem::path& path);

// Replaces the file in one step.
absl::Status WriteTuning(const std::filesystem::path& path, const Tuning& tuning);

}  // namespace opserve
