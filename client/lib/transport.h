// The way to the servers: all that the client knows of addresses, credentials and channels.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/lib/balancer.h"
#include "client/lib/block_pool.h"
#include "opserve/client.h"

namespace opserve::client_internal {

// Thread-safe.
class Transport {
 public:
  static absl::StatusOr<std::shared_ptr<Transport>> Create(std::string address,
                                                           ClientOptions options);

  Balancer& balancer() { return *balancer_; }
  const std::string& address() const { return address_; }
  const ClientOptions& options() const { return options_; }
  BlockPool& blocks() const { return *blocks_; }

  // Whether a server has ever answered.
  bool reached() const { return reached_; }

  // The server's limit on a message, as last heard.
  size_t message_limit() const { return message_limit_; }
  void set_message_limit(size_t limit) { message_limit_ = limit; }

 private:
  friend class Exchange;
  Transport(std::string address, ClientOptions options)
      : address_(std::move(address)), options_(std::move(options)) {}

  const std::string address_;
  const ClientOptions options_;
  const std::shared_ptr<BlockPool> blocks_ = std::make_shared<BlockPool>();
  std::atomic<bool> reached_ = false;
  std::atomic<size_t> message_limit_ = size_t{256} << 20;
  Credentials credentials_{options_};
  std::optional<Balancer> balancer_;
};

// One RPC with one replica. It carries the token, and ends if the replica is abandoned.
class Exchange {
 public:
  using UnaryRpc = std::unique_ptr<grpc::GenericClientAsyncResponseReader>;
  using StreamRpc = std::unique_ptr<grpc::GenericClientAsyncReaderWriter>;

  struct Cancel {
    grpc::ClientContext* context;
    void operator()() const { context->TryCancel(); }
  };

  // `metadata` has passed CheckMetadata, and goes before the client's.
  Exchange(Transport& transport, std::shared_ptr<Replica> replica,
           const std::map<std::string, std::string>& metadata = {});

  grpc::ClientContext& context() { return context_; }

  // Neither is started yet. They must be destroyed before this object.
  UnaryRpc PrepareUnary(const std::string& method, const grpc::ByteBuffer& request,
                        grpc::CompletionQueue* queue);
  StreamRpc PrepareStream(const std::string& method, grpc::CompletionQueue* queue);

  // The outcome of the finished RPC, with what its trailers say.
  absl::Status Conclude(const grpc::Status& status) const;

 private:
  Transport& transport_;
  const std::shared_ptr<Replica> replica_;
  const Replica::Connection connection_;
  grpc::ClientContext context_;
  std::stop_callback<Cancel> on_abandoned_;
  bool many_requests_ = false;  // It is a RunStream.
};

// Whether the server may yet be working on an attempt that ended with `error`: it has not refused
// it or closed the connection, or its device has hung and may wake.
bool MayStillRun(const absl::Status& error);

}  // namespace opserve::client_internal
