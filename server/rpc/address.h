// The addresses that the server listens on and is called from.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace opserve {

// Checks that `address` is HOST:PORT, or unix:PATH where no server is listening. gRPC would read a
// missing port as 443, and take over another server's socket file.
absl::Status CheckListenAddress(const std::string& address);

// `address` with the port that was really bound.
std::string WithPort(const std::string& address, int port);

// Whether only this host can reach a server that listens on `address`.
bool IsLocalAddress(absl::string_view address);

// Whether a peer, as gRPC names it, calls over loopback or a Unix socket.
bool IsLocalPeer(absl::string_view peer);

}  // namespace opserve
