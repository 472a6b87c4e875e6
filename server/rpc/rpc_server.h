// The gRPC server: a port, a completion queue and its threads. It knows no method of its own.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/rpc/method.h"

namespace grpc {
class Server;
class ServerCompletionQueue;
}  // namespace grpc

namespace opserve {

struct RpcOptions {
  std::string listen = "127.0.0.1:50051";
  int threads = 0;  // 0: by the number of cores.
};

class RpcServer {
 public:
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const RpcOptions& options,
                                                          std::vector<MethodTable> services);

  // Cancels the calls that remain, and waits until their handlers have let go of them.
  ~RpcServer();

  // With the port that was bound.
  const std::string& address() const { return address_; }

 private:
  class RawService;
  RpcServer() = default;

  // Waits for one more call of a method.
  void Accept(RawService& service, int method, std::shared_ptr<const void> alive);
  void Poll();

  std::string address_;
  std::vector<std::unique_ptr<RawService>> services_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::promise<void> calls_gone_;
  std::vector<std::jthread> threads_;
};

}  // namespace opserve
