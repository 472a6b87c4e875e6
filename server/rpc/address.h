// The addresses that the server listens on and is called from.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace opserve {

// The one name of all peers on a Unix socket.
inline constexpr char kUnixPeer[] = "unix:";

// Checks that `address` is HOST:PORT, or unix:PATH where no server is listening. gRPC would read a
// missing port as 443, and take over another server's socket file.
absl::Status CheckListenAddress(const std::string& address);

// `address` with the port that was really bound.
std::string WithPort(const std::string& address, int port);

// Whether only this host can reach a server that listens on `address`.
bool IsLocalAddress(absl::string_view address);

// Whether a peer, as gRPC names it, calls over loopback or a Unix socket.
bool IsLocalPeer(absl::string_view peer);

// A peer that gRPC names, like "127.0.0.1:40000" or "[::1]:40000", or kUnixPeer.
std::string PlainPeer(absl::string_view peer);

// The same for the other end of `socket`. Empty if that has none, or if it is a Unix socket which
// was not accepted on `listen`.
std::string PeerOfSocket(int socket, const std::string& listen);

}  // namespace opserve
