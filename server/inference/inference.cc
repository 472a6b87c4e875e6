#include "server/inference/inference.h"

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "server/inference/translate.h"

namespace opserve::oip {
namespace {

using inference::ModelInferRequest;
using inference::ModelInferResponse;

// Charges the text that the classes of a request ask for.
absl::Status ChargeClasses(const std::vector<Classes>& classes,
                           const std::vector<std::optional<wire::Shared>>& destinations,
                           const Limits& limits, Ticket* ticket, const Job& job) {
  if (job.plan == nullptr || job.plan->next || std::ranges::none_of(classes, &Classes::count))
    return absl::OkStatus();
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

}  // namespace

absl::Status Inference::FindModel(const Catalog& catalog, const ModelInferRequest& message) {
  ASSIGN_OR_RETURN(entry_, catalog.Find(model_, message.model_version()));
  return absl::OkStatus();
}

absl::StatusOr<PreparedJob> Inference::Prepare(Service& service, Origin origin, Ticket& ticket,
                                               const ModelInferRequest& message,
                                               const wire::Payloads& payloads) {
  ASSIGN_OR_RETURN(InferRequest decoded, DecodeRequest(message, payloads, entry_.op));
  if (decoded.packed_bytes > 0) RETURN_IF_ERROR(ticket.Charge(decoded.packed_bytes));
  destinations_ = decoded.request.destinations;
  classes_ = std::move(decoded.classes);
  const Model& model = *entry_.model;
  for (size_t i = 0; i < classes_.size(); ++i) {
    if (classes_[i].count == 0) continue;
    classes_[i].per_sample = entry_.sample_bytes() > 0;
    if (!model.labels.empty() &&
        decoded.request.pipeline.outputs[i] == model.outputs[model.labelled_output].name) {
      classes_[i].labels = model.labels;
    }
  }
  const JobOptions options{.timeout_seconds = static_cast<double>(decoded.timeout_us) / 1e6,
                           .message_id = id_,
                           .model = entry_.op == nullptr ? entry_.model : nullptr};
  ASSIGN_OR_RETURN(PreparedJob prepared, PrepareFor(service, std::move(origin), ticket,
                                                    std::move(decoded.request), options));
  prepared.job->priority = decoded.priority;
  RETURN_IF_ERROR(ChargeClasses(classes_, destinations_, service.limits(), &ticket, *prepared.job));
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

absl::Status Inference::Refuse(Service& service, Caller caller, absl::Status error) const {
  caller.message_id = Printable(id_);
  Monitor::Request request{.caller = std::move(caller), .start = arrived_};
  if (entry_.op != nullptr) {
    request.label = Monitor::LabelOf({.pipeline = {{{entry_.op->defaults, {}, {}}}, {}}});
  } else if (entry_.model != nullptr) {
    request.label = Monitor::Label::kModel;
    request.model = entry_.model->statistics;
  }
  service.monitor().Record(request, error);
  return error;
}

void Inference::Conclude(const absl::StatusOr<JobResult>& result, ModelInferResponse& response,
                         wire::Payloads& payloads) const {
  // The monitor counts the calls of a loaded model, whatever brings them.
  if (entry_.op != nullptr) entry_.model->statistics->Record(arrived_, result);
  response.set_model_name(model_);
  response.set_model_version(entry_.model != nullptr ? entry_.model->version : "1");
  response.set_id(id_);
  if (result.ok()) EncodeOutputs(*result, destinations_, classes_, response, payloads);
}

}  // namespace opserve::oip
