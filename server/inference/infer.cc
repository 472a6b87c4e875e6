#include "server/inference/infer.h"

#include "core/status_macros.h"
#include "server/inference/answer_order.h"
#include "server/inference/inference.h"
#include "server/rpc/request_stream.h"

namespace opserve::oip {
namespace {

using inference::ModelInferRequest;
using inference::ModelInferResponse;
using Result = absl::StatusOr<JobResult>;

void Answer(Call& call, const Inference& inference, const Result& result) {
  ModelInferResponse response;
  wire::Payloads payloads;
  inference.Conclude(result, response, payloads);
  const absl::Status status = result.ok() ? Reply(call, response, payloads) : result.status();
  if (!status.ok()) call.Finish(status);
}

absl::Status Infer(Service& service, const Catalog& catalog, const std::shared_ptr<Call>& call,
                   const grpc::ByteBuffer& message, Ticket& ticket) {
  ModelInferRequest request;
  ASSIGN_OR_RETURN(const wire::Payloads payloads,
                   wire::Parse(message, request, service.limits().max_message_parts));
  Inference inference(request);
  const absl::Status found = inference.FindModel(catalog, request);
  auto prepared =
      found.ok() ? inference.Prepare(service, OriginOf(*call), ticket, request, payloads) : found;
  if (!prepared.ok()) {
    Answer(*call, inference, inference.Refuse(service, call->caller(), prepared.status()));
    return absl::OkStatus();
  }
  prepared->job->done = [call, inference = std::move(inference)](const Result& result) {
    Answer(*call, inference, result);
  };
  service.Submit(*std::move(prepared));
  return absl::OkStatus();
}

// One request's place on its stream. It gets one Answer or one Abort.
struct Turn {
  void Answer(const Inference& inference, const Result& result,
              std::shared_ptr<Ticket> ticket) const {
    inference::ModelStreamInferResponse response;
    wire::Payloads payloads;
    ModelInferResponse& inner = *response.mutable_infer_response();
    inference.Conclude(result, inner, payloads);
    (*inner.mutable_parameters())["triton_final_response"].set_bool_param(true);
    if (!result.ok()) {
      // The message has no field for the code.
      response.set_error_message(absl::StrCat(absl::StatusCodeToString(result.status().code()),
                                              ": ", result.status().message()));
    }
    grpc::ByteBuffer message;
    const absl::Status encoded = wire::Serialize(response, payloads, message);
    if (!encoded.ok()) return Abort(encoded);
    order->InTurn(number, [to = stream, message, ticket = std::move(ticket)]() mutable {
      to->Answer(message, std::move(ticket));
    });
  }

  void Abort(const absl::Status& error) const {
    order->InTurn(number, [to = stream, error] { to->Abort(error); });
  }

  std::shared_ptr<RequestStream> stream;
  std::shared_ptr<AnswerOrder> order;
  int64_t number;
};

void InferOnStream(Service& service, const Catalog& catalog, const Turn& turn, Incoming& message) {
  RequestStream& stream = *turn.stream;
  ModelInferRequest request;
  absl::StatusOr<StreamRequest> admitted = AdmitOnStream(service, stream.call(), message, request);
  if (absl::IsInvalidArgument(admitted.status())) return turn.Abort(admitted.status());
  Inference inference(request);
  const absl::Status found = inference.FindModel(catalog, request);
  const auto submit = [&]() -> absl::Status {
    RETURN_IF_ERROR(admitted.status());
    std::shared_ptr<Ticket> ticket = std::move(admitted->ticket);
    RETURN_IF_ERROR(found);
    ASSIGN_OR_RETURN(PreparedJob prepared, inference.Prepare(service, OriginOf(stream.call()),
                                                             *ticket, request, admitted->payloads));
    stream.Count(*ticket);
    prepared.job->done = [turn, inference,
                          ticket = std::move(ticket)](const Result& result) mutable {
      turn.Answer(inference, result, std::move(ticket));
    };
    service.Submit(std::move(prepared), /*more_may_follow=*/true);
    return absl::OkStatus();
  };
  if (const absl::Status error = submit(); !error.ok()) {
    turn.Answer(inference, inference.Refuse(service, stream.call().caller(), error), nullptr);
  }
}

}  // namespace

Handler InferHandler(Service& service, const Catalog& catalog) {
  return OnWork(service, [&service, &catalog](const auto& call, const grpc::ByteBuffer& message,
                                              Ticket& ticket) {
    return Infer(service, catalog, call, message, ticket);
  });
}

Handler StreamInferHandler(Service& service, const Catalog& catalog) {
  return [&service, &catalog](const std::shared_ptr<Call>& call) {
    const auto on_request = [&service, &catalog, order = std::make_shared<AnswerOrder>()](
                                const auto& stream, Incoming& message, int64_t number) {
      InferOnStream(service, catalog, {stream, order, number}, message);
    };
    RequestStream::Serve(call, service.limits(), on_request);
  };
}

}  // namespace opserve::oip
