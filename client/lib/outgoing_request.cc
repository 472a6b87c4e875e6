#include "client/lib/outgoing_request.h"

#include <algorithm>

#include "client/lib/call.h"
#include "client/lib/region.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/v1/pipeline.pb.h"
#include "wire/operations.h"

namespace opserve::client_internal {
namespace {

wire::Shared PlaceOf(const SharedMemory& memory) {
  return {memory.region_name(), memory.offset(), memory.bytes().size()};
}

}  // namespace

OutgoingRequest::OutgoingRequest(Operation operation, std::vector<Input> operands)
    : request_(Request::Of(std::move(operation), std::move(operands))) {
  // If the operands do not fit, the pipeline's encoder says so.
  const Step& step = request_.pipeline.steps.front();
  if (wire::CheckOperandsFit(step).ok()) own_rpc_ = &InfoOf(step.operation);
}

absl::StatusOr<wire::WireTensor> OutgoingRequest::ToWire(const std::string& name,
                                                         const Input& input) const {
  wire::WireTensor result{.name = name};
  if (const auto* stored = std::get_if<StoredTensor>(&input)) {
    result.store = carried_.contains(stored->id());
    if (result.store) {
      result.spec = stored->tensor().spec;
      result.source = wire::Payload(stored->tensor().bytes);
    } else {
      result.source = wire::Stored{stored->id()};
    }
    return result;
  }
  // Sizes are checked here, since neither chunks nor an empty part of a region show them.
  const std::string shown = Printable(name);
  if (const auto* tensor = std::get_if<Tensor>(&input)) {
    ASSIGN_OR_RETURN(result.spec, CheckSpec(shown, tensor->spec));
    RETURN_IF_ERROR(CheckByteSize(shown, result.spec, tensor->bytes.size()));
    result.source = wire::Payload(tensor->bytes);
  } else if (const auto* shared = std::get_if<SharedTensor>(&input)) {
    ASSIGN_OR_RETURN(result.spec, CheckSpec(shown, shared->spec));
    const size_t room = shared->memory.bytes().size();
    RETURN_IF_ERROR(CheckByteSize(shown, result.spec, std::min<size_t>(room, result.spec.bytes())));
    result.source = PlaceOf(shared->memory);
  } else {
    return Invalid("the input ", shown, " has no tensor, or its name was given to two");
  }
  return result;
}

absl::Status OutgoingRequest::AddDestinations(wire::WireRequest& request) const {
  std::vector<std::string>& outputs = request.pipeline.outputs;
  const bool chosen = !outputs.empty();
  for (const auto& [name, memory] : request_.shared_outputs) {
    if (!chosen) outputs.push_back(name);
    const size_t index = std::ranges::find(outputs, name) - outputs.begin();
    if (index == outputs.size()) {
      return Invalid("shared_outputs names \"", Printable(name), "\", which is not an output");
    }
    if (memory.bytes().empty()) {
      return Invalid("the shared memory for the output ", Printable(name), " is empty");
    }
    request.destinations.resize(outputs.size());
    request.destinations[index] = PlaceOf(memory);
  }
  return absl::OkStatus();
}

absl::StatusOr<wire::WireRequest> OutgoingRequest::ToWire() const {
  wire::WireRequest request{.pipeline = request_.pipeline,
                            .model = request_.model,
                            .profile = request_.profile,
                            .model_version = request_.model_version};
  request.inputs.reserve(request_.inputs.size());
  for (const auto& [name, input] : request_.inputs) {
    absl::StatusOr<wire::WireTensor> tensor = ToWire(name, input);
    if (!tensor.ok()) {
      return own_rpc_ != nullptr ? WithContext(own_rpc_->name, tensor.status()) : tensor.status();
    }
    request.inputs.push_back(*std::move(tensor));
  }
  for (const auto& [name, files] : request_.images) {
    if (files.empty()) return Invalid("the input ", Printable(name), " has no images");
    request.inputs.push_back(
        {.name = name,
         .source = wire::Images{std::vector<wire::Payload>(files.begin(), files.end())}});
  }
  RETURN_IF_ERROR(AddDestinations(request));
  return request;
}

bool OutgoingRequest::Carry(const std::vector<std::string>& ids) {
  const size_t before = carried_.size();
  for (const auto& [name, input] : request_.inputs) {
    const auto* stored = std::get_if<StoredTensor>(&input);
    if (stored != nullptr && std::ranges::find(ids, stored->id()) != ids.end()) {
      carried_.insert(stored->id());
    }
  }
  return carried_.size() > before;
}

std::vector<SharedMemory> OutgoingRequest::SharedParts() const {
  std::vector<SharedMemory> parts;
  for (const auto& [name, input] : request_.inputs) {
    if (const auto* shared = std::get_if<SharedTensor>(&input)) parts.push_back(shared->memory);
  }
  for (const auto& [name, memory] : request_.shared_outputs) parts.push_back(memory);
  return parts;
}

bool OutgoingRequest::OverwritesInput() const {
  for (const auto& [name, input] : request_.inputs) {
    const auto* shared = std::get_if<SharedTensor>(&input);
    if (shared == nullptr) continue;
    const wire::Shared x = PlaceOf(shared->memory);
    for (const auto& [output, memory] : request_.shared_outputs) {
      const wire::Shared y = PlaceOf(memory);
      if (x.region == y.region && y.offset < x.offset + shared->spec.bytes() &&
          x.offset < y.offset + y.byte_size) {
        return true;
      }
    }
  }
  return false;
}

absl::StatusOr<Bytes> OutgoingRequest::Place(const wire::WireTensor& output, BlockPool& blocks,
                                             wire::ChunkAssembler* chunks) const {
  const size_t size = output.spec.bytes();
  if (std::holds_alternative<wire::Shared>(output.source)) {
    const auto found = request_.shared_outputs.find(output.name);
    if (found == request_.shared_outputs.end() || found->second.bytes().size() < size) {
      return BadAnswer(Invalid(Printable(output.name), " was given no such shared memory"));
    }
    return Region::Of(found->second).mapping().Slice(found->second.offset(), size);
  }
  const auto* payload = std::get_if<wire::Payload>(&output.source);
  const bool follows = chunks != nullptr && std::holds_alternative<wire::Chunked>(output.source);
  if (payload == nullptr && !follows) {
    return BadAnswer(Invalid(Printable(output.name), " has no elements"));
  }
  ASSIGN_OR_RETURN(std::shared_ptr<std::byte> block, blocks.Allocate(size));
  const std::span<std::byte> memory(block.get(), size);
  if (follows) {
    chunks->Expect(output.name, memory);
  } else {
    payload->CopyTo(memory.data());
  }
  return Bytes(memory, std::move(block));
}

absl::StatusOr<Response> OutgoingRequest::Decode(const v1::RunResponse& message,
                                                 const wire::Payloads& payloads, BlockPool& blocks,
                                                 wire::ChunkAssembler* chunks) const {
  if (message.outputs().empty()) return BadAnswer(Invalid("it has no output"));
  Response response;
  for (const v1::Tensor& tensor : message.outputs()) {
    absl::StatusOr<wire::WireTensor> output =
        wire::DecodeTensor(tensor.name().empty() ? "y" : tensor.name(), tensor, payloads);
    if (!output.ok()) return BadAnswer(output.status());
    ASSIGN_OR_RETURN(Bytes bytes, Place(*output, blocks, chunks));
    response.outputs.push_back(
        {std::move(output->name), {std::move(output->spec), std::move(bytes)}});
  }
  const v1::Execution& execution = message.execution();
  response.execution = {execution.batch_size(), execution.queue_seconds(),
                        execution.transfer_seconds(), execution.compute_seconds()};
  for (const v1::StepProfile& step : execution.steps()) {
    response.execution.steps.push_back({step.label(), step.kernel(), step.result(), step.seconds(),
                                        step.arithmetic_seconds(), step.memory_seconds()});
  }
  return response;
}

}  // namespace opserve::client_internal
