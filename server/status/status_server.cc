#include "server/status/status_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/status_macros.h"
#include "server/rpc/address.h"
#include "server/rpc/health.h"
#include "server/status/exposition.h"

namespace opserve {
namespace {

bool HasIpv6() {
  const int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe >= 0) close(probe);
  return probe >= 0;
}

MHD_Result Respond(MHD_Connection* connection, int status, std::string text) {
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response(
      MHD_create_response_from_buffer(text.size(), text.data(), MHD_RESPMEM_MUST_COPY),
      MHD_destroy_response);
  if (!response) return MHD_NO;
  MHD_add_response_header(response.get(), "Content-Type",
                          "text/plain; version=0.0.4; charset=utf-8");
  MHD_add_response_header(response.get(), "Allow", "GET, HEAD");
  MHD_add_response_header(response.get(), "Connection", "close");
  return MHD_queue_response(connection, status, response.get());
}

}  // namespace

// prometheus-cpp's Exposer cannot answer 503, and Debian 12 builds CivetWeb, which lies beneath it,
// without IPv6. So this uses libmicrohttpd.
absl::StatusOr<std::unique_ptr<StatusServer>> StatusServer::Start(const std::string& address,
                                                                  const Access& access,
                                                                  Health& health) {
  if (absl::StartsWith(address, "unix:") || absl::StrContains(address, ',') ||
      !CheckListenAddress(address).ok()) {
    return Invalid("--metrics takes HOST:PORT, like 127.0.0.1:9090 or 0.0.0.0:9090");
  }
  std::unique_ptr<StatusServer> self(new StatusServer(access, health));
  const size_t colon = address.rfind(':');
  absl::string_view host = absl::string_view(address).substr(0, colon);
  if (host == "[::]" && !HasIpv6()) host = "0.0.0.0";
  const bool ipv6 = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  if (!self->Listen(std::string(host), address.substr(colon + 1), ipv6 ? AF_INET6 : AF_INET)) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", address,
        ": the address is already in use, or is not open to this process; set --metrics"));
  }
  self->address_ =
      WithPort(address, MHD_get_daemon_info(self->daemon_, MHD_DAEMON_INFO_BIND_PORT)->port);
  return self;
}

StatusServer::~StatusServer() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

bool StatusServer::Listen(const std::string& host, const std::string& port, int family) {
  addrinfo wanted{};
  wanted.ai_family = family;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &wanted, &found) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  const MHD_AccessHandlerCallback handle = [](void* self, MHD_Connection* connection,
                                              const char* path, const char* verb, const char*,
                                              const char*, size_t*, void**) {
    const absl::string_view method = verb;
    Page page = method == "GET" || method == "HEAD"
                    ? static_cast<const StatusServer*>(self)->Get(path)
                    : Page{405, "only GET and HEAD are allowed\n"};
    return Respond(connection, page.status, std::move(page.text));
  };
  // A client that stalls holds one of the connections, but only briefly.
  constexpr unsigned kThreads = 4;
  constexpr unsigned kMaxConnections = 128;
  constexpr unsigned kIdleSeconds = 2;
  const unsigned flags =
      MHD_USE_AUTO_INTERNAL_THREAD | (family == AF_INET6 ? MHD_USE_DUAL_STACK : MHD_NO_FLAG);
  daemon_ = MHD_start_daemon(flags, 0, nullptr, nullptr, handle, this, MHD_OPTION_SOCK_ADDR,
                             found->ai_addr, MHD_OPTION_THREAD_POOL_SIZE, kThreads,
                             MHD_OPTION_CONNECTION_LIMIT, kMaxConnections,
                             MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  return daemon_ != nullptr;
}

StatusServer::Page StatusServer::Get(absl::string_view path) const {
  const Service* const service = service_;
  const bool healthy = health_.serving();  // Before draining_, which is set first.
  const bool draining = draining_;
  const bool ready = service != nullptr && healthy && !draining;
  const char* const state = ready      ? "ok\n"
                            : draining ? "draining\n"
                            : healthy  ? "starting\n"
                                       : "failed\n";
  if (path == "/metrics") return {200, MetricsText(service, access_, ready)};
  if (path == "/readyz") return {ready ? 200 : 503, state};
  if (path == "/livez") return {healthy || draining ? 200 : 503, state};
  return {404, "there are /metrics, /livez and /readyz\n"};
}

}  // namespace opserve
