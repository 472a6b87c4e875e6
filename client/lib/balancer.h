// The servers behind a client's addresses, and which of them takes the next call.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "client/lib/replica.h"

namespace opserve::client_internal {

using Replicas = std::vector<std::shared_ptr<Replica>>;

// Thread-safe. Given a DNS name or several servers, its threads follow addresses and health.
// gRPC's own balancing looks a name up only when a connection breaks, so it misses new replicas.
class Balancer {
 public:
  // Looks the names up. The references must outlive it.
  Balancer(std::vector<Address> addresses, Credentials& credentials, const ClientOptions& options);

  // Never empty.
  Replicas All() const;

  // The healthy replica with the fewest calls, taking turns. One of `avoid` only if all are.
  std::shared_ptr<Replica> Pick(const Replicas& avoid);

 private:
  void Resolve();
  void CheckHealth(const std::stop_token& stop);

  Credentials& credentials_;
  const ClientOptions& options_;
  std::vector<Address> addresses_;                    // The resolver's.
  std::map<std::shared_ptr<Replica>, int> silences_;  // The checker's: unanswered checks in a row.

  mutable std::mutex mutex_;  // Guards `replicas_` and `turn_`.
  Replicas replicas_;
  size_t turn_;

  std::jthread resolver_;
  std::jthread checker_;
};

}  // namespace opserve::client_internal
