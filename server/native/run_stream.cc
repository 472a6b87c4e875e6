#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "server/native/run.h"
#include "server/rpc/messages.h"
#include "server/rpc/request_stream.h"
#include "wire/errors.h"

namespace opserve {
namespace {

void Answer(RequestStream& stream, uint64_t id, const absl::StatusOr<JobResult>& result,
            const ResponseForm& form, std::shared_ptr<Ticket> ticket) {
  v1::RunStreamResponse response;
  wire::Payloads payloads;
  response.set_id(id);
  if (result.ok()) {
    EncodeResponse(*result, form, *response.mutable_run(), payloads);
  } else {
    wire::EncodeError(result.status(), *response.mutable_error());
  }
  grpc::ByteBuffer message;
  const absl::Status encoded = wire::Serialize(response, payloads, message);
  if (!encoded.ok()) return stream.Abort(encoded);
  stream.Answer(message, std::move(ticket));
}

absl::Status Submit(Service& service, const std::shared_ptr<RequestStream>& stream,
                    const v1::RunStreamRequest& request, StreamRequest admitted) {
  std::shared_ptr<Ticket> ticket = std::move(admitted.ticket);
  const double seconds = request.timeout_seconds();
  if (!(seconds >= 0)) return Invalid("timeout_seconds is ", seconds, "; it must be 0 or more");
  ASSIGN_OR_RETURN(wire::WireRequest decoded,
                   wire::DecodeRunRequest(request.run(), admitted.payloads));
  ResponseForm form{decoded.destinations, decoded.numbers()};
  ASSIGN_OR_RETURN(
      PreparedJob prepared,
      PrepareFor(service, OriginOf(stream->call()), *ticket, std::move(decoded),
                 {.timeout_seconds = seconds, .message_id = absl::StrCat(request.id())}));
  stream->Count(*ticket);
  prepared.job->done = [stream, id = request.id(), form = std::move(form),
                        ticket =
                            std::move(ticket)](const absl::StatusOr<JobResult>& result) mutable {
    Answer(*stream, id, result, form, std::move(ticket));
  };
  service.Submit(std::move(prepared), /*more_may_follow=*/true);
  return absl::OkStatus();
}

void OnRequest(Service& service, const std::shared_ptr<RequestStream>& stream, Incoming& message,
               int64_t /*number*/) {
  v1::RunStreamRequest request;
  absl::StatusOr<StreamRequest> admitted = AdmitOnStream(service, stream->call(), message, request);
  if (absl::IsInvalidArgument(admitted.status())) return stream->Abort(admitted.status());
  absl::Status submitted =
      admitted.ok() ? Submit(service, stream, request, *std::move(admitted)) : admitted.status();
  if (submitted.ok()) return;
  Caller caller = CallerOf(stream->call());
  caller.message_id = absl::StrCat(request.id());
  service.monitor().Record(Monitor::Label::kNone, caller, submitted);
  Answer(*stream, request.id(), submitted, {}, nullptr);
}

}  // namespace

Handler RunStreamHandler(Service& service) {
  return [&service](const std::shared_ptr<Call>& call) {
    RequestStream::Serve(call, service.limits(), std::bind_front(OnRequest, std::ref(service)));
  };
}

}  // namespace opserve
