#include "wire/requests.h"

#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "opserve/v1/model.pb.h"
#include "opserve/v1/pipeline.pb.h"
#include "wire/fields.h"
#include "wire/operations.h"

namespace opserve::wire {
namespace {

using google::protobuf::Message;

// Where a step is written decides what its tensors may be.
enum class Place : uint8_t { kOwnCall, kPipeline, kModelFile };

absl::StatusOr<WireTensor> DecodeInput(absl::string_view name, const v1::Tensor& message,
                                       const Payloads& payloads, Place place) {
  if (!message.file().empty() && place != Place::kModelFile) {
    return Invalid(Printable(name), " names a file, which only a model's own steps may");
  }
  return DecodeTensor(name, message, payloads);
}

absl::Status CheckBareRef(absl::string_view name, const v1::Tensor& tensor) {
  // Any other field would make the message longer.
  const size_t size = tensor.ref().size();
  const size_t bare = 1 + google::protobuf::io::CodedOutputStream::VarintSize64(size) + size;
  if (tensor.ByteSizeLong() == bare) return absl::OkStatus();
  return Invalid(Printable(name), " has a ref, which excludes its other fields");
}

// Gives the name by which a step reads `tensor`. One that is given in place joins the inputs.
absl::StatusOr<std::string> AddOperand(const std::string& name, const v1::Tensor& tensor,
                                       const std::string& output, const Payloads& payloads,
                                       Place place, WireRequest& request) {
  if (!tensor.ref().empty() && place != Place::kOwnCall) {
    RETURN_IF_ERROR(CheckBareRef(name, tensor));
    return tensor.ref();
  }
  ASSIGN_OR_RETURN(WireTensor input, DecodeInput(name, tensor, payloads, place));
  if (place != Place::kOwnCall) input.name = absl::StrCat(output, ".", name);
  return request.inputs.emplace_back(std::move(input)).name;
}

absl::Status AddStep(const Message& message, const std::string& output, const Payloads& payloads,
                     Place place, WireRequest& request) {
  ASSIGN_OR_RETURN(Operation operation, DecodeOperation(message));
  const OperatorInfo& info = InfoOf(operation);
  const std::vector<const v1::Tensor*> tensors = OperandsOf(info, message);
  std::vector<std::string> names(tensors.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (tensors[i] == nullptr) {
      if (info.operands[i].required) return Invalid(info.operands[i].name, " is required");
      continue;
    }
    ASSIGN_OR_RETURN(names[i], AddOperand(OperandName(info.operands, i), *tensors[i], output,
                                          payloads, place, request));
  }
  request.pipeline.steps.push_back({std::move(operation), std::move(names), output});
  return absl::OkStatus();
}

absl::Status AddCall(const v1::ModelCall& message, const std::string& output,
                     const Payloads& payloads, Place place, WireRequest& request) {
  RETURN_IF_ERROR(CheckKnownFields(message));
  if (message.model().empty()) return Invalid("its call names no model");
  Step step{{}, {}, output, ModelCall{message.model(), message.version(), {}, message.output()}};
  for (v1::Tensor tensor : message.inputs()) {
    const std::string name = std::exchange(*tensor.mutable_name(), "");
    if (name.empty() && message.inputs_size() > 1) return Invalid("each of `inputs` needs a name");
    step.call->inputs.push_back(name);
    ASSIGN_OR_RETURN(step.inputs.emplace_back(), AddOperand(name.empty() ? "x" : name, tensor,
                                                            output, payloads, place, request));
  }
  request.pipeline.steps.push_back(std::move(step));
  return absl::OkStatus();
}

absl::Status AddSteps(const google::protobuf::RepeatedPtrField<v1::Step>& steps,
                      const Payloads& payloads, Place place, WireRequest& request) {
  for (int i = 0; i < steps.size(); ++i) {
    const v1::Step& step = steps[i];
    if (step.output().empty() && i + 1 < steps.size()) {
      return Invalid("step ", i + 1, " of ", steps.size(), " needs a name in `output`");
    }
    const std::string output = step.output().empty() ? "y" : step.output();
    const Message* message = RequestOf(step);
    absl::Status status = CheckKnownFields(step);
    if (step.has_call()) {
      status.Update(message != nullptr ? Invalid("it has both an operator and a call")
                                       : AddCall(step.call(), output, payloads, place, request));
    } else if (message == nullptr) {
      status.Update(Invalid("it has no operator"));
    } else if (status.ok()) {
      status = AddStep(*message, output, payloads, place, request);
      if (!status.ok()) status = WithContext(OperatorOf(*message)->name, status);
    }
    if (!status.ok()) return WithContext(absl::StrCat("step \"", Printable(output), "\""), status);
  }
  return absl::OkStatus();
}

absl::Status AddOutput(const v1::Output& output, WireRequest& request) {
  RETURN_IF_ERROR(CheckKnownFields(output));
  if (output.name().empty()) return Invalid("each of `outputs` needs a name");
  request.pipeline.outputs.push_back(output.name());
  std::optional<Shared>& destination = request.destinations.emplace_back();
  if (output.has_shared_memory()) {
    ASSIGN_OR_RETURN(destination, DecodeShared(output.shared_memory()));
  }
  return absl::OkStatus();
}

void EncodeCall(const ModelCall& call, std::span<const std::string> inputs,
                v1::ModelCall& message) {
  message.set_model(call.model);
  message.set_version(call.version);
  message.set_output(call.output);
  for (size_t i = 0; i < inputs.size(); ++i) {
    v1::Tensor& input = *message.add_inputs();
    input.set_ref(inputs[i]);
    if (i < call.inputs.size()) input.set_name(call.inputs[i]);
  }
}

absl::Status EncodeStep(const Step& step, v1::Step& message) {
  message.set_output(step.output);
  if (step.call) {
    EncodeCall(*step.call, step.inputs, *message.mutable_call());
    return absl::OkStatus();
  }
  const OperatorInfo& info = InfoOf(step.operation);
  RETURN_IF_ERROR(CheckOperandsFit(step));
  Message& request = MutableRequest(info, message);
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    if (!step.inputs[i].empty()) MutableOperand(info, request, i).set_ref(step.inputs[i]);
  }
  return EncodeOperation(step.operation, request);
}

}  // namespace

absl::StatusOr<WireRequest> DecodeOperatorRequest(const Message& request,
                                                  const Payloads& payloads) {
  WireRequest decoded;
  const absl::Status status = AddStep(request, "y", payloads, Place::kOwnCall, decoded);
  if (status.ok()) return decoded;
  const OperatorInfo* info = OperatorOf(request);
  return info == nullptr ? status : WithContext(info->name, status);
}

absl::StatusOr<WireRequest> DecodeRunRequest(const v1::RunRequest& request,
                                             const Payloads& payloads) {
  RETURN_IF_ERROR(CheckKnownFields(request));
  if (request.steps().empty() == request.model().empty()) {
    return Invalid("a request needs either steps or a model, but has ",
                   request.model().empty() ? "neither" : "both");
  }
  if (request.model().empty() && !request.model_version().empty()) {
    return Invalid("model_version needs a model; a step's call has a version of its own");
  }
  WireRequest decoded{.model = request.model(),
                      .profile = request.profile(),
                      .model_version = request.model_version()};
  for (const v1::Tensor& tensor : request.inputs()) {
    if (tensor.name().empty()) return Invalid("each of `inputs` needs a name");
    ASSIGN_OR_RETURN(WireTensor input,
                     DecodeInput(tensor.name(), tensor, payloads, Place::kPipeline));
    decoded.inputs.push_back(std::move(input));
  }
  RETURN_IF_ERROR(AddSteps(request.steps(), payloads, Place::kPipeline, decoded));
  for (const v1::Output& output : request.outputs()) RETURN_IF_ERROR(AddOutput(output, decoded));
  return decoded;
}

absl::StatusOr<WireRequest> DecodeModelSteps(const v1::Model& model) {
  if (model.steps().empty()) return Invalid("the model has no steps");
  WireRequest decoded;
  RETURN_IF_ERROR(AddSteps(model.steps(), Payloads(), Place::kModelFile, decoded));
  decoded.pipeline.outputs.assign(model.outputs().begin(), model.outputs().end());
  decoded.destinations.resize(model.outputs().size());
  return decoded;
}

absl::Status EncodeRunRequest(const WireRequest& request, v1::RunRequest& message,
                              Payloads& payloads) {
  message.set_model(request.model);
  message.set_model_version(request.model_version);
  message.set_profile(request.profile);
  for (const Step& step : request.pipeline.steps) {
    RETURN_IF_ERROR(EncodeStep(step, *message.add_steps()));
  }
  for (const WireTensor& input : request.inputs) {
    EncodeTensor(input, *message.add_inputs(), payloads);
  }
  for (size_t i = 0; i < request.pipeline.outputs.size(); ++i) {
    v1::Output& output = *message.add_outputs();
    output.set_name(request.pipeline.outputs[i]);
    if (i < request.destinations.size() && request.destinations[i]) {
      EncodeShared(*request.destinations[i], *output.mutable_shared_memory());
    }
  }
  return absl::OkStatus();
}

}  // namespace opserve::wire
