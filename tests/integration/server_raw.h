// Plain gRPC calls, for what the client library would never send or would hide by retrying.
#pragma once

#include <grpcpp/create_channel.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "opserve/v1/service.pb.h"
#include "wire/methods.h"

namespace opserve::testing {

template <class Request, class Response>
struct RawStream {
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientReaderWriter<Request, Response>> stream;
};

inline absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

class RawClient {
 public:
  explicit RawClient(const std::string& address) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // So that answers that are not read wait.
    channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
  }

  template <class Response, class Request>
  absl::StatusOr<Response> Call(const char* method, const Request& request) const {
    grpc::ClientContext context;
    Response response;
    const grpc::Status status = grpc::internal::BlockingUnaryCall(
        channel_.get(), {method, grpc::internal::RpcMethod::NORMAL_RPC}, &context, request,
        &response);
    if (!status.ok()) return ToStatus(status);
    return response;
  }

  template <class Request, class Response>
  std::unique_ptr<RawStream<Request, Response>> Open(const char* method) const {
    auto call = std::make_unique<RawStream<Request, Response>>();
    call->context.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
    call->stream.reset(grpc::internal::ClientReaderWriterFactory<Request, Response>::Create(
        channel_.get(), {method, grpc::internal::RpcMethod::BIDI_STREAMING}, &call->context));
    return call;
  }

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

// A pad by nothing of the input "x", which has `size` bytes of `fill`.
inline v1::RunRequest RawCopy(int64_t size, char fill = 1) {
  v1::RunRequest request;
  v1::Tensor& x = *request.add_inputs();
  x.set_name("x");
  x.set_dtype(v1::DTYPE_U8);
  x.add_shape(size);
  x.set_data(std::string(size, fill));
  v1::PadRequest& pad = *request.add_steps()->mutable_pad();
  pad.mutable_x()->set_ref("x");
  pad.add_before(0);
  pad.add_after(0);
  return request;
}

}  // namespace opserve::testing
