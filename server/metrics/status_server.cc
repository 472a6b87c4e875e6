#include "server/metrics/status_server.h"

#include <civetweb.h>

#include <array>

#include "absl/strings/match.h"
#include "core/status_macros.h"
#include "server/metrics/exposition.h"
#include "server/rpc/address.h"
#include "server/rpc/health.h"

namespace opserve {

// prometheus-cpp's Exposer cannot answer 503, so this uses the HTTP library beneath it.
absl::StatusOr<std::unique_ptr<StatusServer>> StatusServer::Start(const std::string& address,
                                                                  const Access& access,
                                                                  Health& health) {
  if (absl::StartsWith(address, "unix:") || absl::StrContains(address, ',') ||
      !CheckListenAddress(address).ok()) {
    return Invalid("--metrics takes HOST:PORT, like 127.0.0.1:9090 or 0.0.0.0:9090");
  }
  std::unique_ptr<StatusServer> self(new StatusServer(access, health));
  // As for --listen, [::] takes IPv4 too.
  const std::string ports =
      absl::StartsWith(address, "[::]:") ? "+" + address.substr(address.rfind(':') + 1) : address;
  // A client that stalls holds a thread, but only briefly.
  auto options = std::to_array<const char*>({"listening_ports", ports.c_str(), "num_threads", "8",
                                             "request_timeout_ms", "2000", nullptr});
  mg_callbacks callbacks{};
  callbacks.begin_request = Handle;
  self->context_ = mg_start(&callbacks, self.get(), options.data());
  mg_server_port bound{};
  if (self->context_ == nullptr || mg_get_server_ports(self->context_, 1, &bound) != 1) {
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", address,
        ": the address is already in use, or is not open to this process; set --metrics"));
  }
  self->address_ = WithPort(address, bound.port);
  return self;
}

StatusServer::~StatusServer() {
  if (context_ != nullptr) mg_stop(context_);
}

int StatusServer::Handle(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const absl::string_view method = request.request_method;
  const Page page = method == "GET" || method == "HEAD"
                        ? static_cast<const StatusServer*>(request.user_data)
                              ->Get(absl::NullSafeStringView(request.local_uri))
                        : Page{405, "only GET and HEAD are allowed\n"};
  const std::string response = absl::StrCat(
      "HTTP/1.1 ", page.status, " ", mg_get_response_code_text(connection, page.status),
      "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: ",
      page.text.size(), "\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
      method == "HEAD" ? "" : page.text);
  mg_write(connection, response.data(), response.size());
  return page.status;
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
