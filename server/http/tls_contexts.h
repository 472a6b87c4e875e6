// The TLS of the HTTP server, from the same certificates as gRPC's.
#pragma once

#include <memory>
#include <string>

#include "server/access/access.h"
#include "server/http/channel.h"

namespace opserve {

// For one thread at a time.
class TlsContexts {
 public:
  explicit TlsContexts(const Access& access) : access_(access) {}

  // For a new connection, with the certificates as they are now. Null without TLS.
  absl::StatusOr<std::shared_ptr<boost::asio::ssl::context>> Current();

 private:
  const Access& access_;
  std::shared_ptr<const Certificates> certificates_;
  std::shared_ptr<boost::asio::ssl::context> context_;
};

// As gRPC names a client: by its first alternative name, or else by its common name or subject.
// Empty if it has shown no certificate.
std::string NameOfClient(SSL* connection);

}  // namespace opserve
