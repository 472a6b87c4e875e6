// Whole files, read at once and written all or nothing. Errors name the path.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve {

// Memory that a reader fills and then shares as Bytes. It is not zeroed, so a damaged file that
// claims a huge size costs no more than what it really holds.
class WritableBytes {
 public:
  static absl::StatusOr<WritableBytes> Allocate(size_t size);

  std::byte* data() { return memory_.get(); }
  Bytes Finish() && { return {{memory_.get(), size_}, memory_}; }

 private:
  WritableBytes(std::shared_ptr<std::byte> memory, size_t size)
      : memory_(std::move(memory)), size_(size) {}

  std::shared_ptr<std::byte> memory_;
  size_t size_;
};

inline absl::string_view AsText(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Also reads pipes, like /dev/stdin.
absl::StatusOr<Bytes> ReadFile(const std::string& path);

// A file that is complete on disk under a temporary name. Until Commit, `path` is untouched, and
// destruction leaves nothing behind. A device or a pipe cannot be replaced, so it is written at
// once.
class StagedFile {
 public:
  static absl::StatusOr<StagedFile> Write(const std::string& path, std::span<const Bytes> parts);

  StagedFile(StagedFile&& other) noexcept
      : path_(std::move(other.path_)), temporary_(std::exchange(other.temporary_, {})) {}
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  absl::Status Commit();

 private:
  StagedFile(std::string path, std::string temporary)
      : path_(std::move(path)), temporary_(std::move(temporary)) {}

  std::string path_;
  std::string temporary_;  // Empty once nothing is left to rename.
};

}  // namespace opserve
