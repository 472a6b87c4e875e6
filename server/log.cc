#include "server/log.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"

namespace opserve {
namespace {

constexpr char kJson[] = "json";

spdlog::level::level_enum ToSpdlog(LogLevel level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels[static_cast<size_t>(level)];
}

std::string Quoted(absl::string_view text) {
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

std::string WithoutControls(absl::string_view text) {
  std::string line;
  for (const unsigned char c : text) {
    if (absl::ascii_iscntrl(c)) {
      absl::StrAppend(&line, "\\x", absl::Hex(c, absl::kZeroPad2));
    } else {
      line += static_cast<char>(c);
    }
  }
  return line;
}

// Empty for a field that is left out.
std::string ValueOf(const LogField& field, bool json) {
  if (const auto* count = std::get_if<int64_t>(&field.value)) return absl::StrCat(*count);
  if (const auto* real = std::get_if<double>(&field.value)) return absl::StrCat(*real);
  const absl::string_view text = std::get<absl::string_view>(field.value);
  const auto plain = [](char c) { return absl::ascii_isgraph(c) && c != '"' && c != '='; };
  const bool bare = text.empty() || (!json && std::ranges::all_of(text, plain));
  return bare ? std::string(text) : Quoted(text);
}

}  // namespace

void StartLogging(const std::string& least, const std::string& format) {
  // The logger is named after its format.
  spdlog::set_default_logger(spdlog::stderr_color_mt(format));
  spdlog::set_pattern(format == kJson ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})"
                                      : "%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v",
                      spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(least));
  gpr_set_log_function(
      [](gpr_log_func_args* entry) { Log(LogLevel::kDebug, "grpc: ", entry->message); });
  // It complains of each malformed string that a caller sends, who is told so anyway.
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        const bool fatal = level == google::protobuf::LOGLEVEL_FATAL;
        Log(fatal ? LogLevel::kError : LogLevel::kDebug, "protobuf: ", message);
      });
}

void ShowGrpcErrors() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    static LogThrottle throttle;  // Anyone can fail handshakes. gRPC passes no state to this.
    const bool shown = entry->severity == GPR_LOG_SEVERITY_ERROR && throttle.Pass();
    Log(shown ? LogLevel::kWarning : LogLevel::kDebug, "grpc: ", entry->message);
  });
}

bool IsLogged(LogLevel level) { return spdlog::default_logger_raw()->should_log(ToSpdlog(level)); }

void LogLine(LogLevel level, absl::string_view message, std::span<const LogField> fields) {
  if (!IsLogged(level)) return;
  spdlog::logger& logger = *spdlog::default_logger_raw();
  const bool json = logger.name() == kJson;
  std::string line = json ? "\"message\":" + Quoted(message) : WithoutControls(message);
  for (const LogField& field : fields) {
    const std::string value = ValueOf(field, json);
    if (value.empty()) continue;
    absl::StrAppend(&line, json ? ",\"" : " ", field.name, json ? "\":" : "=", value);
  }
  logger.log(ToSpdlog(level), spdlog::string_view_t(line.data(), line.size()));
}

std::optional<int64_t> LogThrottle::Pass() {
  constexpr int kLinesPerSecond = 20;
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (now >= second_ends_) {
    second_ends_ = now + std::chrono::seconds(1);
    left_ = kLinesPerSecond;
  }
  if (left_ == 0) {
    ++dropped_;
    return std::nullopt;
  }
  --left_;
  return std::exchange(dropped_, 0);
}

}  // namespace opserve
