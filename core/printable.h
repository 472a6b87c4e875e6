// A caller's text, made fit for an error message or a log line.
#pragma once

#include <string>

#include "absl/strings/escaping.h"

namespace opserve {

// Escapes control characters, and shortens a text so long that it would crowd out the message.
inline std::string Printable(absl::string_view text) {
  constexpr size_t kMaxLength = 100;
  return absl::CHexEscape(text.substr(0, kMaxLength)) + (text.size() > kMaxLength ? "..." : "");
}

}  // namespace opserve
