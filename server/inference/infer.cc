#include "server/inference/infer.h"

#include <algorithm>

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

// Charges the text that the classes of a request ask for.
absl::Status ChargeClasses(const std::vector<Classes>& classes,
                           const std::vector<std::optional<wire::Shared>>& destinations,
                           const Limits& limits, Ticket* ticket, const Job& job) {
  if (job.plan->next || std::ranges::none_of(classes, &Classes::count)) return absl::OkStatus();
  const Graph& graph = job.plan->graph;
  double text_bytes = 0;
  double other_bytes = 0;
  for (size_t i = 0; i < classes.size(); ++i) {
    if (classes[i].count == 0) {
      if (!destinations[i]) other_bytes += static_cast<double>(graph.output_spec(i).bytes());
      continue;
    }
    ASSIGN_OR_RETURN(const double bytes, ClassesBytes(graph.output_spec(i), classes[i]));
    text_bytes += bytes;
  }
  if (text_bytes + other_bytes > static_cast<double>(limits.max_message_bytes)) {
    return OverLimit("the classes asked for may make the response too large", limits,
                     &Limits::max_message_bytes);
  }
  return ticket->Charge(static_cast<int64_t>(text_bytes));
}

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
    classes_ = std::move(decoded.classes);
    for (size_t i = 0; i < classes_.size(); ++i) {
      classes_[i].per_sample = entry_->sample_bytes > 0;
      if (decoded.request.pipeline.outputs[i] == entry_->labelled_output)
        classes_[i].labels = entry_->labels;
    }
    const JobOptions options{.timeout_seconds = static_cast<double>(decoded.timeout_us) / 1e6,
                             .message_id = id_};
    ASSIGN_OR_RETURN(PreparedJob prepared,
                     PrepareFor(service, call, ticket, std::move(decoded.request), options));
    prepared.job->priority = decoded.priority;
    RETURN_IF_ERROR(
        ChargeClasses(classes_, destinations_, service.limits(), &ticket, *prepared.job));
    if (prepared.on_later_stage) {
      prepared.on_later_stage = [place = std::move(prepared.on_later_stage),
                                 charge = std::bind_front(ChargeClasses, classes_, destinations_,
                                                          service.limits(), &ticket)](Job& job) {
        RETURN_IF_ERROR(place(job));
        return charge(job);
      };
    }
    return prepared;
  }

  // Gives `error`, once the metrics have it under this request's operator.
  absl::Status Refuse(Service& service, const Call& call, absl::Status error) const {
    Monitor::Label label = Monitor::Label::kNone;
    if (entry_ != nullptr && entry_->op != nullptr) {
      label = Monitor::LabelOf({.pipeline = {{{entry_->op->defaults, {}, {}}}, {}}});
    } else if (entry_ != nullptr) {
      label = Monitor::Label::kModel;
    }
    service.monitor().Record(label, CallerOf(call, id_), error);
    return error;
  }

  // Counts the outcome, and writes all of the response that there is for it.
  void Conclude(const Result& result, ModelInferResponse& response,
                wire::Payloads& payloads) const {
    if (entry_ != nullptr) entry_->statistics.Record(arrived_, result);
    response.set_model_name(model_);
    response.set_model_version(entry_ != nullptr ? entry_->version : "1");
    response.set_id(id_);
    if (result.ok()) EncodeOutputs(*result, destinations_, classes_, response, payloads);
  }

 private:
  std::string model_;
  std::string id_;
  Clock::time_point arrived_ = Clock::now();
  const Entry* entry_ = nullptr;
  std::vector<std::optional<wire::Shared>> destinations_;
  std::vector<Classes> classes_;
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
  const absl::Status found = inference.FindModel(catalog, request);
  auto prepared = found.ok() ? inference.Prepare(service, *call, ticket, request, payloads) : found;
  if (!prepared.ok()) {
    Answer(*call, inference, inference.Refuse(service, *call, prepared.status()));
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
    ASSIGN_OR_RETURN(PreparedJob prepared, inference.Prepare(service, stream.call(), *ticket,
                                                             request, admitted->payloads));
    stream.Count(*ticket);
    prepared.job->done = [turn, inference,
                          ticket = std::move(ticket)](const Result& result) mutable {
      turn.Answer(inference, result, std::move(ticket));
    };
    service.Submit(std::move(prepared), /*more_may_follow=*/true);
    return absl::OkStatus();
  };
  if (const absl::Status error = submit(); !error.ok()) {
    turn.Answer(inference, inference.Refuse(service, stream.call(), error), nullptr);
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
                                const auto& stream, Incoming& message, int64_t number) {
      InferOnStream(service, *catalog, {stream, order, number}, message);
    };
    RequestStream::Serve(call, service.limits(), on_request);
  };
}

}  // namespace opserve::oip
