// The command line of opserved. docs/configuration.md describes it.
#pragma once

#include <string>
#include <variant>

#include "server/rpc/rpc_server.h"
#include "server/service/service.h"

namespace opserve {

struct Flags {
  RpcOptions rpc;
  ServiceOptions service;
  std::string device = "auto";
  std::string kernel_shape = "auto";
  std::string log_level = "info";
  double grace_seconds = 25;
  bool list_devices = false;
};

// The flags, or else the exit code, once it has printed the help, the version or a mistake.
std::variant<Flags, int> ParseFlags(int argc, const char* const* argv);

}  // namespace opserve
