// How the client proves who it is, and checks the server.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "opserve/client.h"

namespace opserve::client_internal {

// gRPC would abort the process over some of the mistakes that this finds.
absl::Status CheckMetadata(const std::map<std::string, std::string>& metadata);

// Thread-safe. It reads its files again, since they are renewed while programs run. A file that has
// gone bad meanwhile leaves the last good one in use.
class Credentials {
 public:
  // `options` must outlive it.
  explicit Credentials(const ClientOptions& options) : options_(options) {}

  // The first reading, which must succeed before any other use.
  absl::Status Load();

  bool tls() const;
  std::shared_ptr<grpc::ChannelCredentials> ForNewConnection();

  // Adds the token, if there is one.
  void Sign(grpc::ClientContext& context);

 private:
  absl::Status LoadTls();
  absl::Status LoadToken();

  const ClientOptions& options_;
  std::mutex mutex_;  // Guards all below.
  std::shared_ptr<grpc::ChannelCredentials> channel_;
  std::string authorization_;
  std::chrono::steady_clock::time_point token_read_;
};

}  // namespace opserve::client_internal
