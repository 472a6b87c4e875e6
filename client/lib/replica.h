// One server, and the client's connection to it.
#pragma once

#include <grpcpp/channel.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <stop_token>

#include "client/lib/addresses.h"
#include "client/lib/credentials.h"

namespace opserve::client_internal {

// Thread-safe. Its connection is shared with no other client.
class Replica {
 public:
  struct Connection {
    std::shared_ptr<grpc::Channel> channel;
    std::stop_token abandoned;  // Whoever calls on the channel cancels when this asks.
  };

  Replica(Endpoint endpoint, bool healthy) : healthy(healthy), endpoint_(std::move(endpoint)) {}

  const Endpoint& endpoint() const { return endpoint_; }

  Connection Connect(Credentials& credentials, const ClientOptions& options);

  // Ends the calls on its present connection, for a server that has fallen silent.
  void Abandon();

  std::atomic<bool> healthy;
  std::atomic<bool> answered = false;  // Ever.
  std::atomic<int> calls = 0;          // In flight.

 private:
  const Endpoint endpoint_;
  std::mutex mutex_;  // Guards what follows.
  std::shared_ptr<grpc::Channel> channel_;
  std::stop_source abandon_;
};

// Counts as one of a replica's calls while it lasts.
class Lease {
 public:
  explicit Lease(std::shared_ptr<Replica> replica) : replica_(std::move(replica)) {
    ++replica_->calls;
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { --replica_->calls; }

 private:
  const std::shared_ptr<Replica> replica_;
};

}  // namespace opserve::client_internal
