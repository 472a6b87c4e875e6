// The gRPC server: a port, a completion queue and its threads. It knows no method of its own.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/rpc/method.h"
#include "server/rpc/traffic.h"

namespace grpc {
class Server;
class ServerCompletionQueue;
}  // namespace grpc

namespace opserve {

class Authenticator;
class Monitor;
class Pollers;

struct RpcOptions {
  std::string listen = "127.0.0.1:50051";
  int threads = 0;  // 0: by the number of cores.
  // gRPC's clients ping at most every 10 s. Half of that leaves room for a ping that was delayed.
  int min_ping_seconds = 5;
  bool idle_pings = true;
};

int ThreadsOf(const RpcOptions& options);

class RpcServer {
 public:
  // It adds reflection. A call that `authenticator` refuses reaches no handler, and goes to
  // `monitor`.
  static absl::StatusOr<std::unique_ptr<RpcServer>> Start(const RpcOptions& options,
                                                          const Limits& limits,
                                                          const Authenticator& authenticator,
                                                          Monitor& monitor,
                                                          std::vector<MethodTable> services);

  // Cancels the calls that remain, and waits until their handlers have let go of them.
  ~RpcServer();

  Traffic& traffic() { return traffic_; }

  // With the port that was bound.
  const std::string& address() const { return address_; }

 private:
  class RawService;
  RpcServer(const std::string& listen, const Limits& limits, const Authenticator& authenticator,
            Monitor& monitor);

  // Waits for one more call of a method.
  void Accept(RawService& service, int method, std::shared_ptr<const void> alive);
  void Dispatch(const Method& method, const std::shared_ptr<Call>& call);

  const Authenticator& authenticator_;
  Monitor& monitor_;
  Traffic traffic_;
  std::string address_;
  std::vector<std::unique_ptr<RawService>> services_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::promise<void> calls_gone_;
  std::unique_ptr<Pollers> pollers_;
};

}  // namespace opserve
