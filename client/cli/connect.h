// The flags of every command that calls a server.
#pragma once

#include <chrono>
#include <vector>

#include "client/cli/command.h"
#include "core/status_macros.h"
#include "opserve/client.h"

namespace opserve::cli {

inline constexpr double kMaxSeconds = 86400;

inline std::chrono::nanoseconds FromSeconds(double seconds) {
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

inline std::vector<Parameter> ServerFlags() {
  return {{"server", "HOST:PORT or unix:PATH", "ADDRESS", kDefaultAddress},
          {"timeout", "Of each call, retries included", "SECONDS",
           absl::StrCat(std::chrono::duration<double>(ClientOptions().timeout).count())}};
}

inline absl::StatusOr<Client> Connect(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const double timeout, arguments.Number("timeout", 1e-6, kMaxSeconds));
  return Client::Connect(arguments.Text("server"), {.timeout = FromSeconds(timeout)});
}

}  // namespace opserve::cli
