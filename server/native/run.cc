#include "server/native/run.h"

#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "server/rpc/messages.h"
#include "wire/operations.h"

namespace opserve {
namespace {

absl::Status Answer(Call& call, const ResponseForm& form, const absl::StatusOr<JobResult>& result) {
  RETURN_IF_ERROR(result.status());
  v1::RunResponse response;
  wire::Payloads payloads;
  EncodeResponse(*result, form, response, payloads);
  return Reply(call, response, payloads);
}

absl::Status RunUnary(Service& service, const std::shared_ptr<Call>& call, Ticket& ticket,
                      wire::WireRequest request, bool named) {
  ResponseForm form{request.destinations, request.numbers(), /*chunked=*/false, named};
  ASSIGN_OR_RETURN(PreparedJob prepared,
                   PrepareFor(service, OriginOf(*call), ticket, std::move(request)));
  prepared.job->done = [call, form = std::move(form)](const absl::StatusOr<JobResult>& result) {
    if (const absl::Status error = Answer(*call, form, result); !error.ok()) call->Finish(error);
  };
  service.Submit(std::move(prepared));
  return absl::OkStatus();
}

}  // namespace

Handler OperatorHandler(Service& service, const OperatorInfo& info) {
  return OnWork(service, [&](const auto& call, const grpc::ByteBuffer& message, Ticket& ticket) {
    const std::unique_ptr<google::protobuf::Message> request = wire::NewRequest(info);
    ASSIGN_OR_RETURN(const wire::Payloads payloads,
                     wire::Parse(message, *request, service.limits().max_message_parts));
    ASSIGN_OR_RETURN(auto decoded, wire::DecodeOperatorRequest(*request, payloads));
    return RunUnary(service, call, ticket, std::move(decoded), /*named=*/false);
  });
}

Handler RunHandler(Service& service) {
  return OnWork(service, [&](const auto& call, const grpc::ByteBuffer& message, Ticket& ticket) {
    v1::RunRequest request;
    ASSIGN_OR_RETURN(const wire::Payloads payloads,
                     wire::Parse(message, request, service.limits().max_message_parts));
    ASSIGN_OR_RETURN(auto decoded, wire::DecodeRunRequest(request, payloads));
    return RunUnary(service, call, ticket, std::move(decoded), /*named=*/true);
  });
}

void EncodeResponse(const JobResult& result, const ResponseForm& form, v1::RunResponse& response,
                    wire::Payloads& payloads) {
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    const Graph& graph = result.plan->graph;
    wire::WireTensor tensor{form.named ? graph.outputs[i].name : "", graph.output_spec(i)};
    if (i < form.destinations.size() && form.destinations[i]) {
      tensor.source = *form.destinations[i];
    } else if (form.chunked) {
      tensor.source = wire::Chunked{};
    } else {
      tensor.source = wire::Payload(result.outputs[i]);
      tensor.numbers = form.numbers;
    }
    wire::EncodeTensor(tensor, *response.add_outputs(), payloads);
  }
  v1::Execution& execution = *response.mutable_execution();
  execution.set_batch_size(result.batch_size);
  execution.set_queue_seconds(result.queue_seconds);
  execution.set_transfer_seconds(result.transfer_seconds);
  execution.set_compute_seconds(result.compute_seconds);
  for (const StepProfile& step : result.steps) {
    v1::StepProfile& message = *execution.add_steps();
    message.set_label(step.label);
    message.set_kernel(step.kernel);
    message.set_result(step.result);
    message.set_seconds(step.seconds);
    message.set_arithmetic_seconds(step.arithmetic_seconds);
    message.set_memory_seconds(step.memory_seconds);
  }
}

}  // namespace opserve
