// A plain protobuf echo on gRPC's synchronous API, as the generated stubs invite one to write it.
//
//   grpc_echo                   serves on a free loopback port
//   grpc_echo ADDRESS LOAD...   times calls to that server
#include <grpcpp/grpcpp.h>

#include <iostream>

#include "bench/peers/timing.h"
#include "core/status_macros.h"
#include "echo.grpc.pb.h"

namespace opserve::bench {
namespace {

constexpr int kUnlimited = -1;

class Service final : public EchoService::Service {
  grpc::Status Echo(grpc::ServerContext* /*context*/, const Blob* request,
                    Blob* response) override {
    response->set_data(request->data());
    return grpc::Status::OK;
  }
};

absl::Status Serve() {
  Service service;
  int port = 0;
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
          .SetMaxReceiveMessageSize(kUnlimited)
          .RegisterService(&service)
          .BuildAndStart();
  if (server == nullptr) return absl::UnavailableError("cannot listen on 127.0.0.1");
  std::cout << "grpc_echo listening on 127.0.0.1:" << port << '\n' << std::flush;
  server->Wait();
  return absl::OkStatus();
}

absl::Status Call(const std::string& address, std::span<char* const> words) {
  ASSIGN_OR_RETURN(const Load load, ParseLoad(words));
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kUnlimited);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = EchoService::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));

  // Both messages are reused, which saves the caller an allocation in each call.
  Blob request;
  Blob response;
  request.set_data(RandomBytes(load.bytes));
  const auto call = [&] {
    grpc::ClientContext context;
    const grpc::Status status = stub->Echo(&context, request, &response);
    return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  };
  RETURN_IF_ERROR(call());
  if (response.data() != request.data()) return absl::DataLossError("the echo differs");
  return TimeCalls(load, call);
}

}  // namespace
}  // namespace opserve::bench

int main(int argc, char** argv) {
  namespace bench = opserve::bench;
  return bench::Finish(argc < 2 ? bench::Serve() : bench::Call(argv[1], {argv + 2, argv + argc}));
}
