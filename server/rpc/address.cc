#include "server/rpc/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

constexpr absl::string_view kUnix = "unix:";

absl::Status CheckSocketPath(absl::string_view path) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.empty() || path.size() >= sizeof(name.sun_path)) {
    return Invalid("a socket's path has 1 to ", sizeof(name.sun_path) - 1, " characters");
  }
  path.copy(name.sun_path, path.size());
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const bool taken = connect(probe, reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0;
  close(probe);
  return taken ? Invalid("the socket is already in use by another server") : absl::OkStatus();
}

// Without the zone of an IPv6 address, which has several spellings.
std::string HostAndPort(absl::string_view host, absl::string_view port) {
  host = host.substr(0, host.find('%'));
  if (absl::StrContains(host, '.')) absl::ConsumePrefix(&host, "::ffff:");
  const bool v6 = absl::StrContains(host, ':');
  return absl::StrCat(v6 ? "[" : "", host, v6 ? "]:" : ":", port);
}

bool WasAcceptedOn(int socket, absl::string_view listen) {
  sockaddr_un name{};
  socklen_t size = sizeof(name) - 1;  // So that the path ends.
  return absl::ConsumePrefix(&listen, kUnix) &&
         getsockname(socket, reinterpret_cast<sockaddr*>(&name), &size) == 0 &&
         std::filesystem::path(name.sun_path) == std::string(listen);
}

}  // namespace

absl::Status CheckListenAddress(const std::string& address) {
  if (absl::StartsWith(address, kUnix)) return CheckSocketPath(absl::StripPrefix(address, kUnix));
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return Invalid("--listen takes HOST:PORT, like 127.0.0.1:50051 or 0.0.0.0:50051, or unix:PATH");
  }
  return absl::OkStatus();
}

std::string WithPort(const std::string& address, int port) {
  if (absl::StartsWith(address, kUnix)) return address;
  return absl::StrCat(address.substr(0, address.rfind(':') + 1), port);
}

bool IsLocalAddress(absl::string_view address) {
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr number{};
  return absl::StartsWith(address, kUnix) || host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &number) == 1);
}

bool IsLocalPeer(absl::string_view peer) {
  constexpr std::array kLocal{"ipv4:127.", "unix:", "ipv6:[::1]:", "ipv6:[::ffff:127."};
  const std::string plain = absl::StrReplaceAll(peer, {{"%5B", "["}, {"%5D", "]"}});
  return std::ranges::any_of(kLocal, [&](const char* start) { return plain.starts_with(start); });
}

std::string PlainPeer(absl::string_view peer) {
  if (absl::StartsWith(peer, "unix")) return kUnixPeer;
  if (!absl::ConsumePrefix(&peer, "ipv4:")) absl::ConsumePrefix(&peer, "ipv6:");
  const std::string plain =
      absl::StrReplaceAll(peer, {{"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
  const size_t colon = plain.rfind(':');
  return HostAndPort(plain.substr(0, colon), plain.substr(colon + 1));
}

std::string PeerOfSocket(int socket, const std::string& listen) {
  sockaddr_storage storage{};
  auto* const peer = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  if (getpeername(socket, peer, &size) != 0) return "";
  if (storage.ss_family == AF_UNIX) return WasAcceptedOn(socket, listen) ? kUnixPeer : "";
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  const int error = getnameinfo(peer, size, host.data(), host.size(), port.data(), port.size(),
                                NI_NUMERICHOST | NI_NUMERICSERV);
  return error == 0 ? HostAndPort(host.data(), port.data()) : "";
}

}  // namespace opserve
