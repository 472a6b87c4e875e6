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

std::vector<Parameter> ServerFlags();

absl::StatusOr<Client> Connect(const Arguments& arguments);

}  // namespace opserve::cli
