// The server's log, on stderr. Callers' text goes through Printable first.
#pragma once

#include <string>

#include "absl/strings/str_cat.h"

namespace opserve {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// `least` is "debug", "info", "warn" or "error".
void StartLogging(const std::string& least);

// Until this is called, gRPC's errors are debug messages: they would bury why a start failed.
void ShowGrpcErrors();

void LogLine(LogLevel level, absl::string_view line);

template <class... Parts>
void Log(LogLevel level, const Parts&... parts) {
  LogLine(level, absl::StrCat(parts...));
}

}  // namespace opserve
