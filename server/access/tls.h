// The server's side of TLS, with certificates that can be replaced while it runs.
#pragma once

#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <chrono>
#include <mutex>
#include <string>

#include "wire/credentials.h"

namespace opserve {

// Thread-safe. It must outlive the server. gRPC's own file watcher is not used, since it takes in
// files that do not match or parse, and then fails every handshake.
class TlsCredentials : public grpc::ServerCredentials {
 public:
  // For connections from now on. Call it first before the server starts: if `client_authorities`
  // has any then, every client needs a certificate.
  void Replace(wire::TlsIdentity identity, std::string client_authorities);

  std::chrono::system_clock::time_point expiry() const;

 private:
  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}
  int AddPortToServer(const std::string& address, grpc_server* server) override;

  // gRPC calls it before each handshake.
  static grpc_ssl_certificate_config_reload_status Fetch(void* credentials,
                                                         grpc_ssl_server_certificate_config** out);

  mutable std::mutex mutex_;  // Guards all below.
  wire::TlsIdentity identity_;
  std::string client_authorities_;
  bool fetched_ = false;
};

}  // namespace opserve
