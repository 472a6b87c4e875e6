#include "server/driver_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace opserve {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "opserved-driver-";

// PoCL loads its kernels from there as shared libraries.
bool IsUsable(const fs::path& folder) {
  constexpr uint64_t kLeastRoom = 16 << 20;
  struct statvfs disk {};
  return statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) == 0 &&
         disk.f_bavail * disk.f_frsize >= kLeastRoom;
}

void RemoveAbandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (!entry->path().filename().string().starts_with(kPrefix) || entry->is_symlink(ignored)) {
      continue;
    }
    const int lock = open((entry->path() / "lock").c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (lock < 0) continue;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry->path(), ignored);
    close(lock);
  }
}

}  // namespace

DriverFolder::DriverFolder(const fs::path& cache_dir) {
  std::error_code ignored;
  if (!MakeIn(fs::temp_directory_path(ignored))) MakeIn(cache_dir);
}

DriverFolder::~DriverFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
  if (lock_ >= 0) close(lock_);
  if (folder_lock_ >= 0) close(folder_lock_);
}

bool DriverFolder::MakeIn(const fs::path& parent) {
  if (parent.empty()) return false;
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  RemoveAbandoned(parent);
  std::string name = (parent / kPrefix).string() + "XXXXXX";
  if (!IsUsable(parent) || mkdtemp(name.data()) == nullptr) return false;
  path_ = name;
  // The file gets its name only once it is locked, or a server that starts now could remove it.
  lock_ = open((path_ / "new").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock_ >= 0 && flock(lock_, LOCK_EX) == 0) fs::rename(path_ / "new", path_ / "lock", ignored);
  folder_lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  flock(folder_lock_, LOCK_SH | LOCK_NB);
  return true;
}

}  // namespace opserve
