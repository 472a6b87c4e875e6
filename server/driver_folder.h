// A folder of this process alone, for the files that PoCL compiles and loads.
#pragma once

#include <filesystem>

namespace opserve {

// PoCL aborts on a damaged file in its cache, and finds no device if it cannot make the folder. So
// it never sees an earlier process's files: what is worth keeping is in the checksummed programs.
class DriverFolder {
 public:
  // Inside `cache_dir` if that can be written and has room, and else among the temporary files.
  // It removes the folders that killed servers have left there.
  explicit DriverFolder(const std::filesystem::path& cache_dir);
  DriverFolder(const DriverFolder&) = delete;
  DriverFolder& operator=(const DriverFolder&) = delete;
  ~DriverFolder();

  // Empty if there was no place for it.
  const std::filesystem::path& path() const { return path_; }

 private:
  bool MakeIn(const std::filesystem::path& parent);

  std::filesystem::path path_;
  int lock_ = -1;  // A locked file shows that the folder is in use.
};

}  // namespace opserve
