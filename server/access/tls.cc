#include "server/access/tls.h"

#include <utility>

namespace opserve {

void TlsCredentials::Replace(wire::TlsIdentity identity, std::string client_authorities) {
  const std::lock_guard lock(mutex_);
  identity_ = std::move(identity);
  client_authorities_ = std::move(client_authorities);
  fetched_ = false;
}

std::chrono::system_clock::time_point TlsCredentials::expiry() const {
  const std::lock_guard lock(mutex_);
  return identity_.expiry;
}

int TlsCredentials::AddPortToServer(const std::string& address, grpc_server* server) {
  std::unique_lock lock(mutex_);
  const grpc_ssl_client_certificate_request_type clients =
      client_authorities_.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                  : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  lock.unlock();
  grpc_server_credentials* const credentials = grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, Fetch, this));
  const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
  grpc_server_credentials_release(credentials);
  return port;
}

grpc_ssl_certificate_config_reload_status TlsCredentials::Fetch(
    void* credentials, grpc_ssl_server_certificate_config** out) {
  auto& self = *static_cast<TlsCredentials*>(credentials);
  const std::lock_guard lock(self.mutex_);
  if (std::exchange(self.fetched_, true)) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  const grpc_ssl_pem_key_cert_pair pair{self.identity_.key.c_str(), self.identity_.chain.c_str()};
  // gRPC insists on authorities here, even if it asks no client for a certificate.
  const std::string& authorities =
      self.client_authorities_.empty() ? self.identity_.chain : self.client_authorities_;
  *out = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
  return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
}

}  // namespace opserve
