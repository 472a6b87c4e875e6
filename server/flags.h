// The command line of opserved. docs/configuration.md describes it.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "server/access/access.h"
#include "server/rpc/rpc_server.h"
#include "server/service/service.h"

namespace opserve {

struct Flags {
  RpcOptions rpc;
  AccessOptions access;
  ServiceOptions service;
  std::string device = "auto";
  std::string kernel_shape = "auto";
  std::string log_level = "info";
  std::string log_format = "text";
  std::string http;     // Empty: none.
  std::string metrics;  // Empty: none.
  double drain_delay_seconds = 0;
  double grace_seconds = 25;
  bool vendor_paths = true;
  bool list_devices = false;
  bool check = false;
  bool tune = false;
  bool self_test = false;
  double self_test_seconds = 180;
  std::vector<Limit> given_limits;  // The others have their defaults.
};

// The flags, or else the exit code, once it has printed the help, the version or a mistake.
std::variant<Flags, int> ParseFlags(int argc, const char* const* argv);

}  // namespace opserve
