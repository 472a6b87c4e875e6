// A folder of compiled programs. Losing it, or any part of it, costs only time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace opserve {

// A file is named by the hash of its key, and holds a format mark, a checksum and the value. It
// appears by an atomic rename, so threads and processes can share the folder. A folder that is
// full, read-only or damaged acts as an empty one.
class DiskCache {
 public:
  // With an empty `folder`, nothing is kept.
  DiskCache(std::filesystem::path folder, int64_t max_bytes)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  bool enabled() const { return !folder_.empty(); }

  std::optional<std::string> Find(absl::string_view key) const;

  // Then removes the least recently used files until the rest fit.
  void Store(absl::string_view key, absl::string_view value) const;

 private:
  std::filesystem::path PathOf(absl::string_view key) const;
  void Trim() const;

  std::filesystem::path folder_;
  int64_t max_bytes_;
};

}  // namespace opserve
