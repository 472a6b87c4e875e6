// The server's log, on stderr: one line for each event, whatever the text holds.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "absl/strings/str_cat.h"

namespace opserve {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

// `least` is "debug", "info", "warn" or "error", and `format` is "text" or "json".
void StartLogging(const std::string& least, const std::string& format);

// Until this is called, gRPC's errors are debug messages: they would bury why a start failed.
void ShowGrpcErrors();

bool IsLogged(LogLevel level);

struct LogField {
  const char* name;
  std::variant<absl::string_view, int64_t, double> value;  // An empty text is left out.
};

void LogLine(LogLevel level, absl::string_view message, std::span<const LogField> fields = {});

template <class... Parts>
void Log(LogLevel level, const Parts&... parts) {
  LogLine(level, absl::StrCat(parts...));
}

// Bounds the lines that callers can cause. Thread-safe.
class LogThrottle {
 public:
  // Nothing if this second's lines are used up, or else how many were dropped since the last.
  std::optional<int64_t> Pass();

 private:
  std::mutex mutex_;  // Guards all below.
  std::chrono::steady_clock::time_point second_ends_;
  int left_ = 0;
  int64_t dropped_ = 0;
};

}  // namespace opserve
