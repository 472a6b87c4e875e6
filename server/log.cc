#include "server/log.h"

#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>

namespace opserve {

void StartLogging(const std::string& least) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("opserved"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(least));
  gpr_set_log_function(
      [](gpr_log_func_args* entry) { Log(LogLevel::kDebug, "grpc: ", entry->message); });
}

void ShowGrpcErrors() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    const bool error = entry->severity == GPR_LOG_SEVERITY_ERROR;
    Log(error ? LogLevel::kWarning : LogLevel::kDebug, "grpc: ", entry->message);
  });
}

void LogLine(LogLevel level, absl::string_view line) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  spdlog::default_logger_raw()->log(kLevels[static_cast<size_t>(level)],
                                    spdlog::string_view_t(line.data(), line.size()));
}

}  // namespace opserve
