// The way to the server: all that the client knows of addresses and channels.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/generic/generic_stub.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/status.h"
#include "client/lib/block_pool.h"
#include "opserve/client.h"

namespace opserve::client_internal {

// Says what is wrong with an address, before gRPC takes it for a host's name.
absl::Status CheckAddress(const std::string& address);

// Thread-safe. It has a connection of its own, which it shares with no other client.
class Transport {
 public:
  using UnaryRpc = std::unique_ptr<grpc::GenericClientAsyncResponseReader>;
  using StreamRpc = std::unique_ptr<grpc::GenericClientAsyncReaderWriter>;

  Transport(std::string address, ClientOptions options)
      : address_(std::move(address)), options_(options) {}

  // Neither is started yet. They must be destroyed before `context`.
  UnaryRpc PrepareUnary(grpc::ClientContext& context, const std::string& method,
                        const grpc::ByteBuffer& request, grpc::CompletionQueue* queue);
  StreamRpc PrepareStream(grpc::ClientContext& context, const std::string& method,
                          grpc::CompletionQueue* queue);

  // The outcome of a finished RPC, with what its trailers say.
  absl::Status Conclude(const grpc::Status& status, const grpc::ClientContext& context);

  const std::string& address() const { return address_; }
  const ClientOptions& options() const { return options_; }
  BlockPool& blocks() const { return *blocks_; }

  // Whether a server has ever answered.
  bool reached() const { return reached_; }

  // The server's limit on a message, as last heard.
  size_t message_limit() const { return message_limit_; }
  void set_message_limit(size_t limit) { message_limit_ = limit; }

 private:
  std::shared_ptr<grpc::Channel> Channel();

  const std::string address_;
  const ClientOptions options_;
  const std::shared_ptr<BlockPool> blocks_ = std::make_shared<BlockPool>();
  std::atomic<bool> reached_ = false;
  std::atomic<size_t> message_limit_ = size_t{256} << 20;

  std::mutex mutex_;  // Guards `channel_`.
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace opserve::client_internal
