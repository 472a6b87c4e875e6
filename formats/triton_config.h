// The config.pbtxt of a model in Triton's layout.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/port.h"

namespace opserve {

struct TritonConfig {
  std::string model_file;                          // Empty for the usual name.
  std::map<std::string, std::string> label_files;  // By output.
  std::vector<int64_t> versions;                   // Those that it allows, or none for any.
  std::vector<std::string> ignored;                // The settings that have no effect here.
  std::map<std::string, Layout> layouts = {};      // By input.
  size_t latest = 0;  // It allows only so many of the newest versions, unless this is 0.
};

absl::StatusOr<TritonConfig> ReadTritonConfig(const std::filesystem::path& path);

}  // namespace opserve
