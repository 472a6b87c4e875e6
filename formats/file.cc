#include "formats/file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <system_error>

#include "core/status_macros.h"

namespace opserve {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

// The failure that errno describes.
absl::Status SystemError(absl::string_view verb, const std::string& path) {
  const int error = errno;
  return {error == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kFailedPrecondition,
          absl::StrCat("cannot ", verb, " ", path, ": ", std::generic_category().message(error))};
}

absl::StatusOr<Bytes> ReadUntilEnd(std::FILE* file, const std::string& path) {
  std::string contents;
  std::array<char, 1 << 16> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), file)) {
    contents.append(block.data(), count);
  }
  if (std::ferror(file) != 0) return SystemError("read", path);
  return Bytes::Own(std::move(contents));
}

bool WriteAndClose(File file, std::span<const Bytes> parts) {
  const bool written = std::ranges::all_of(parts, [&](const Bytes& part) {
    return part.size() == 0 || std::fwrite(part.data(), part.size(), 1, file.get()) == 1;
  });
  return written && std::fclose(file.release()) == 0;
}

}  // namespace

absl::StatusOr<WritableBytes> WritableBytes::Allocate(size_t size) {
  auto* memory = static_cast<std::byte*>(std::malloc(std::max<size_t>(size, 1)));
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(absl::StrCat("there is no memory for ", size, " bytes"));
  }
  return WritableBytes({memory, [](std::byte* unused) { std::free(unused); }}, size);
}

absl::StatusOr<Bytes> ReadFile(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) return SystemError("read", path);
  std::error_code no_size;
  const size_t size = fs::file_size(path, no_size);
  if (no_size) return ReadUntilEnd(file.get(), path);

  ASSIGN_OR_RETURN(WritableBytes contents, WritableBytes::Allocate(size));
  const size_t count = std::fread(contents.data(), 1, size, file.get());
  if (std::ferror(file.get()) != 0) return SystemError("read", path);
  return std::move(contents).Finish().Slice(0, count);
}

absl::StatusOr<StagedFile> StagedFile::Write(const std::string& path,
                                             std::span<const Bytes> parts) {
  std::error_code ignored;  // Whatever is wrong with the path, opening it reports.
  const fs::file_status old = fs::status(path, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    File file(std::fopen(path.c_str(), "wbe"));
    if (!file || !WriteAndClose(std::move(file), parts)) return SystemError("write", path);
    return StagedFile(path, "");
  }

  // Beside the real file, so that the rename keeps a link and stays within one file system.
  const fs::path target = fs::exists(old) ? fs::canonical(path, ignored) : fs::path(path);
  const fs::path temporary =
      target.parent_path() / absl::StrCat(".opserve-", absl::Hex(std::random_device()()));
  File file(std::fopen(temporary.c_str(), "wbxe"));
  if (!file) return SystemError("write", path);
  StagedFile staged(target, temporary);
  if (fs::exists(old)) fs::permissions(temporary, old.permissions(), ignored);
  if (!WriteAndClose(std::move(file), parts)) return SystemError("write", path);
  return staged;
}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) std::remove(temporary_.c_str());
}

absl::Status StagedFile::Commit() {
  if (!temporary_.empty() && std::rename(temporary_.c_str(), path_.c_str()) != 0) {
    return SystemError("write", path_);
  }
  temporary_.clear();
  return absl::OkStatus();
}

}  // namespace opserve
