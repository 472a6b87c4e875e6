#include "server/inference/infer.h"

#include "core/status_macros.h"
#include "inference/inference.pb.h"
#include "server/inference/answer_order.h"
#include "server/inference/translate.h"
#include "server/rpc/messages.h"
#include "server/rpc/request_stream.h"

namespace opserve::oip {
namespace {

using inference::ModelInferRequest;
using inference::ModelInferResponse;
using Result = absl::StatusOr<JobResult>;

// What is kept of a request until its answer.
class Inference {
 public:
  explicit Inference(const ModelInferRequest& message)
      : model_(message.model_name()), id_(message.id()) {}

  absl::Status FindModel(const Catalog& catalog, const ModelInferRequest& message) {
    ASSIGN_OR_RETURN(entry_, catalog.Find(model_, message.model_version()));
    return absl::OkStatus();
  }

  // The job lacks only its `done`.
  absl::StatusOr<PreparedJob> Prepare(Service& service, Call& call, Ticket& ticket,
                                      const ModelInferRequest& message,
                                      const wire::Payloads& payloads) {
    ASSIGN_OR_RETURN(InferRequest decoded, DecodeRequest(message, payloads, entry_->op));
    if (decoded.packed_bytes > 0) RETURN_IF_ERROR(ticket.Charge(decoded.packed_bytes));
    destinations_ = decoded.request.destinations;
    const JobOptions options{.timeout_seconds = static_cast<double>(decoded.timeout_us) / 1e6};
    ASSIGN_OR_RETURN(PreparedJob prepared,
                     PrepareFor(service, call, ticket, std::move(decoded.request), options));
    prepared.job->priority = decoded.priority;
    return prepared;
  }

  // Gives `error`, once the metrics have it under this request's operator.
  absl::Status Refuse(Service& service, const Caller& caller, absl::Status error) const {
    Monitor::Label label = Monitor::Label::kNone;
    if (entry_ != nullptr && entry_->op != nullptr) {
      label = Monitor::LabelOf({.pipeline = {{{entry_->op->defaults, {}, {}}}, {}}});
    } else if (entry_ != nullptr) {
      label = Monitor::Label::kModel;
    }
    service.monitor().Record(label, caller, error);
    return error;
  }

  // Counts the outcome, and writes all of the response that there is for it.
  void Conclude(const Result& result, ModelInferResponse& response,
                wire::Payloads& payloads) const {
    if (entry_ != nullptr) entry_->statistics.Record(arrived_, result);
    response.set_model_name(model_);
    response.set_model_version(kModelVersion);
    response.set_id(id_);
    if (result.ok()) EncodeOutputs(*result, destinations_, response, payloads);
  }

 private:
  std::string model_;
  std::string id_;
  Clock::time_point arrived_ = Clock::now();
  const Entry* entry_ = nullptr;
  std::vector<std::optional<wire::Shared>> destinations_;
};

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
  RETURN_IF_ERROR(inference.FindModel(catalog, request));
  auto prepared = inference.Prepare(service, *call, ticket, request, payloads);
  if (!prepared.ok()) {
    Answer(*call, inference, inference.Refuse(service, CallerOf(*call), prepared.status()));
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

void InferOnStream(Service& service, const Catalog& catalog, const Turn& turn,
                   const grpc::ByteBuffer& message) {
  ModelInferRequest request;
  const absl::StatusOr<wire::Payloads> payloads = ParseOnStream(message, service.limits(), request);
  if (absl::IsInvalidArgument(payloads.status())) return turn.Abort(payloads.status());
  Inference inference(request);
  const auto submit = [&]() -> absl::Status {
    RequestStream& stream = *turn.stream;
    RETURN_IF_ERROR(payloads.status());
    RETURN_IF_ERROR(inference.FindModel(catalog, request));
    ASSIGN_OR_RETURN(std::shared_ptr<Ticket> ticket,
                     AdmitOnStream(service, stream.call(), message));
    ASSIGN_OR_RETURN(PreparedJob prepared,
                     inference.Prepare(service, stream.call(), *ticket, request, *payloads));
    stream.Count(*ticket);
    prepared.job->done = [turn, inference,
                          ticket = std::move(ticket)](const Result& result) mutable {
      turn.Answer(inference, result, std::move(ticket));
    };
    service.Submit(std::move(prepared), /*more_may_follow=*/true);
    return absl::OkStatus();
  };
  if (const absl::Status error = submit(); !error.ok()) {
    turn.Answer(inference, inference.Refuse(service, turn.stream->caller(), error), nullptr);
  }
}

}  // namespace

Handler InferHandler(Service& service, std::shared_ptr<const Catalog> catalog) {
  return OnWork(service, [&service, catalog = std::move(catalog)](
                             const auto& call, const grpc::ByteBuffer& message, Ticket& ticket) {
    return Infer(service, *catalog, call, message, ticket);
  });
}

Handler StreamInferHandler(Service& service, std::shared_ptr<const Catalog> catalog) {
  return [&service, catalog = std::move(catalog)](const std::shared_ptr<Call>& call) {
    const auto on_request = [&service, catalog, order = std::make_shared<AnswerOrder>()](
                                const auto& stream, const grpc::ByteBuffer& message,
                                int64_t number) {
      InferOnStream(service, *catalog, {stream, order, number}, message);
    };
    RequestStream::Serve(call, service.limits(), on_request);
  };
}

}  // namespace opserve::oip
