#include "kernels/runtime/sources.h"

#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

absl::Status Append(absl::string_view path, std::set<absl::string_view>& seen, std::string& out) {
  if (!seen.insert(path).second) return absl::OkStatus();
  const char* const text = EmbeddedFile(path);
  if (text == nullptr) return absl::InternalError(absl::StrCat("no kernel source ", path));
  // The #line marks let a compiler's messages name the real files.
  absl::StrAppend(&out, "#line 1 \"", path, "\"\n");
  int number = 0;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::ConsumePrefix(&line, "#include \"kernels/")) {
      RETURN_IF_ERROR(Append(line.substr(0, line.find('"')), seen, out));
      absl::StrAppend(&out, "#line ", number + 1, " \"", path, "\"\n");
    } else {
      absl::StrAppend(&out, line == "#pragma once" ? "" : line, "\n");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> ExpandSource(absl::string_view path) {
  std::set<absl::string_view> seen;
  std::string source;
  RETURN_IF_ERROR(Append(path, seen, source));
  return source;
}

}  // namespace opserve
