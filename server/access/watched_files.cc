#include "server/access/watched_files.h"

#include <filesystem>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "server/log.h"

namespace opserve {
namespace {

bool IsPipe(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_other(path, error);
}

}  // namespace

WatchedFiles::Reading WatchedFiles::Read(bool again) const {
  std::vector<wire::SecretFile> contents(files_.size());
  for (size_t i = 0; i < files_.size(); ++i) {
    if (again && IsPipe(files_[i].path)) {  // It can be read only once.
      contents[i] = first_[i];
    } else {
      ASSIGN_OR_RETURN(contents[i], wire::ReadSecretFile(files_[i].flag, files_[i].path));
    }
  }
  return contents;
}

absl::Status WatchedFiles::Load() {
  ASSIGN_OR_RETURN(first_, Read(/*again=*/false));
  last_polled_ = last_tried_ = first_;
  return apply_(first_);
}

void WatchedFiles::Poll() {
  const Reading now = Read(/*again=*/true);
  if (std::exchange(last_polled_, now) != now || std::exchange(last_tried_, now) == now) return;
  const absl::Status applied = now.ok() ? apply_(*now) : now.status();
  if (!applied.ok()) {
    return Log(LogLevel::kWarning, applied.message(), "; what was loaded before stays in force");
  }
  const auto name = [](std::string* text, const wire::SecretFile& file) { *text += file.name; };
  Log(LogLevel::kInfo, "reloaded ", absl::StrJoin(*now, ", ", name));
}

}  // namespace opserve
