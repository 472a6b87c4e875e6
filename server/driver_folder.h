// A folder of this process alone, for the files that PoCL compiles and loads.
#pragma once

#include <filesystem>

namespace opserve {

// PoCL aborts on a damaged file in its cache, and finds no device if it cannot make the folder. So
// it never sees an earlier process's files: what is worth keeping is in the checksummed programs.
class DriverFolder {
 public:
  // Among the temporary files, since users clear a cache while servers run. Inside `cache_dir` only
  // if programs cannot be written and run there. It removes the folders of killed servers.
  explicit DriverFolder(const std::filesystem::path& cache_dir);
  DriverFolder(const DriverFolder&) = delete;
  DriverFolder& operator=(const DriverFolder&) = delete;
  ~DriverFolder();

  // Empty if there was no place for it.
  const std::filesystem::path& path() const { return path_; }

 private:
  bool MakeIn(const std::filesystem::path& parent);

  std::filesystem::path path_;
  int lock_ = -1;         // A locked file shows other servers that the folder is in use.
  int folder_lock_ = -1;  // A locked folder keeps systemd-tmpfiles out.
};

}  // namespace opserve
