#include "kernels/runtime/disk_cache.h"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

std::string Digest(absl::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return absl::StrFormat("%016x%016x", hash.high64, hash.low64);
}

// It covers the key too, so a file under the wrong name is no hit.
std::string Header(absl::string_view key, absl::string_view value) {
  return absl::StrCat("opserve-program 1 ", Digest(key), " ", Digest(value), "\n");
}

}  // namespace

fs::path DiskCache::PathOf(absl::string_view key) const { return folder_ / (Digest(key) + ".bin"); }

std::optional<std::string> DiskCache::Find(absl::string_view key) const {
  if (!enabled()) return std::nullopt;
  const fs::path path = PathOf(key);
  std::ifstream file(path, std::ios::binary);
  std::string header;
  std::ostringstream rest;
  if (!std::getline(file, header) || !(rest << file.rdbuf())) return std::nullopt;
  std::string value = std::move(rest).str();
  if (header + "\n" != Header(key, value)) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return value;
}

void DiskCache::Store(absl::string_view key, absl::string_view value) const {
  if (!enabled()) return;
  std::error_code error;
  fs::create_directories(folder_, error);
  std::string staged = (folder_ / "staged-XXXXXX").string();
  const int descriptor = mkstemp(staged.data());
  if (descriptor < 0) return;
  close(descriptor);
  std::ofstream file(staged, std::ios::binary);
  file << Header(key, value) << value;
  file.close();
  if (file) fs::rename(staged, PathOf(key), error);
  if (!file || error) fs::remove(staged, error);
  Trim();
}

// A staged file that a killed process left behind ages out like any other.
void DiskCache::Trim() const {
  std::vector<std::tuple<fs::file_time_type, int64_t, fs::path>> files;
  int64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder_, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code vanished;
    const auto size = static_cast<int64_t>(entry->file_size(vanished));
    if (vanished) continue;
    files.emplace_back(entry->last_write_time(vanished), size, entry->path());
    total += size;
  }
  std::sort(files.begin(), files.end());
  for (const auto& [time, size, path] : files) {
    if (total <= max_bytes_) break;
    fs::remove(path, error);
    total -= size;
  }
}

}  // namespace opserve
