#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "inference/inference.pb.h"
#include "opserve/attributes.h"
#include "opserve/errors.h"
#include "server/inference/contents.h"
#include "server/inference/datatypes.h"
#include "server/inference/parameters.h"
#include "server/inference/translate.h"

namespace opserve::oip {
namespace {

using inference::ModelInferRequest;
using Parameters = google::protobuf::Map<std::string, inference::InferParameter>;

// Stock clients add these by themselves, and they ask for nothing that applies here. The first
// three are HTTP's, which KServe sends over gRPC too.
bool IsHint(const std::string& name) {
  constexpr std::array kHints{"binary_data", "binary_data_output", "binary_data_size",
                              "content_type", "triton_enable_empty_final_response"};
  return std::ranges::count(kHints, name) > 0;
}

// The shared memory that a tensor's parameters name, if any. Only an output has `classes`.
absl::StatusOr<std::optional<wire::Shared>> DecodePlace(const Parameters& parameters,
                                                        Classes* classes) {
  std::optional<wire::Shared> place;
  for (const auto& [name, value] : parameters) {
    if (IsHint(name)) continue;
    if (classes != nullptr && name == "classification") {
      ASSIGN_OR_RETURN(classes->count, CountOf(name, value));
      continue;
    }
    if (!place) place.emplace();
    if (name == "shared_memory_region") {
      ASSIGN_OR_RETURN(place->region, TextOf(name, value));
    } else if (name == "shared_memory_offset") {
      ASSIGN_OR_RETURN(place->offset, CountOf(name, value));
    } else if (name == "shared_memory_byte_size") {
      ASSIGN_OR_RETURN(place->byte_size, CountOf(name, value));
    } else {
      return Invalid("a tensor has no parameter \"", Printable(name), "\"; there are ",
                     "shared_memory_region, shared_memory_byte_size, shared_memory_offset, ",
                     "and an output's classification");
    }
  }
  if (place && (place->region.empty() || place->byte_size == 0)) {
    return Invalid("shared memory needs shared_memory_region, and shared_memory_byte_size above 0");
  }
  if (place && classes != nullptr && classes->count > 0) {
    return Invalid("classification excludes shared memory");
  }
  return place;
}

absl::StatusOr<std::optional<wire::Shared>> PlaceOf(const std::string& tensor,
                                                    const Parameters& parameters,
                                                    Classes* classes = nullptr) {
  absl::StatusOr<std::optional<wire::Shared>> place = DecodePlace(parameters, classes);
  return place.ok() ? place : WithContext(Printable(tensor), place.status());
}

// Names, types and shapes. Quantizations come with the parameters, and elements after those.
absl::Status DescribeInputs(const ModelInferRequest& message, wire::WireRequest& request) {
  for (const ModelInferRequest::InferInputTensor& input : message.inputs()) {
    if (input.name().empty()) return Invalid("each of `inputs` needs a name");
    const bool images = input.datatype() == kBytesDatatype;
    const std::optional<DType> type = images ? DType::kU8 : ParseDatatype(input.datatype());
    if (!type) {
      return Invalid(Printable(input.name()), " has the datatype \"", Printable(input.datatype()),
                     "\"; there are ", absl::StrJoin(kDatatypes, ", "), ", and BYTES for images");
    }
    request.inputs.push_back({input.name(), {*type, {input.shape().begin(), input.shape().end()}}});
  }
  return absl::OkStatus();
}

// The index among a step's inputs of the tensor that OperandName calls `name`.
std::optional<size_t> IndexOf(std::span<const OperandInfo> operands, absl::string_view name) {
  for (size_t i = 0; i < operands.size(); ++i) {
    size_t index = i;
    if (absl::string_view number = name; operands[i].repeated) {
      uint32_t position = 0;
      if (!absl::ConsumePrefix(&number, operands[i].name) || !absl::SimpleAtoi(number, &position))
        break;
      index += position;
    }
    if (OperandName(operands, index) == name) return index;
  }
  return std::nullopt;
}

std::string ListInputs(std::span<const OperandInfo> operands) {
  return absl::StrJoin(operands, ", ", [](std::string* text, const OperandInfo& operand) {
    absl::StrAppend(text, operand.name);
    if (operand.repeated) absl::StrAppend(text, "0, ", operand.name, "1 and so on");
  });
}

absl::Status AddStep(const OperatorInfo& op, wire::WireRequest& request) {
  std::map<size_t, std::string> given;
  for (const wire::WireTensor& input : request.inputs) {
    const std::optional<size_t> index = IndexOf(op.operands, input.name);
    if (!index) {
      return Invalid(op.name, ": it has no input \"", Printable(input.name), "\"; it takes ",
                     ListInputs(op.operands));
    }
    if (!given.emplace(*index, input.name).second) {
      return Invalid(op.name, ": ", input.name, " is given twice");
    }
  }
  Step step{op.defaults, {}, "y"};
  for (size_t i = 0; i < op.operands.size() || !given.empty(); ++i) {
    const auto input = given.extract(i);
    const OperandInfo& operand = *OperandAt(op.operands, i);
    // A repeated operand can have no gap, which also bounds this loop.
    if (!input && (operand.required || (operand.repeated && !given.empty()))) {
      return Invalid(op.name, ": ", OperandName(op.operands, i), " is required");
    }
    step.inputs.push_back(input ? input.mapped() : "");
  }
  request.pipeline.steps.push_back(std::move(step));
  return absl::OkStatus();
}

// The input whose quantization `name`, like "x_scale", is a part of, or null.
wire::WireTensor* QuantizedBy(absl::string_view name, wire::WireRequest& request) {
  if (!absl::ConsumeSuffix(&name, "_scale") && !absl::ConsumeSuffix(&name, "_zero_point") &&
      !absl::ConsumeSuffix(&name, "_axis")) {
    return nullptr;
  }
  const auto input = std::ranges::find(request.inputs, name, &wire::WireTensor::name);
  return input == request.inputs.end() ? nullptr : &*input;
}

absl::Status SetParameter(const std::string& name, std::string text, wire::WireRequest& request) {
  if (wire::WireTensor* input = QuantizedBy(name, request)) {
    return SetQuantization(input->spec.quantization, name, text);
  }
  if (request.pipeline.steps.empty()) {
    return Invalid("model ", request.model, ": there is no parameter \"", Printable(name),
                   "\"; there are priority, timeout, and the quantization of each input");
  }
  if (const auto type = ParseDatatype(text); type && name == "y_dtype") {
    text = std::string(Name(*type));
  } else if (name == "value" && (text == "true" || text == "false")) {
    text = absl::StrCat(text == "true" ? 1 : 0);  // The fill of a mask.
  }
  return SetAttribute(request.pipeline.steps.front().operation, name, text);
}

absl::Status DecodeParameters(const Parameters& parameters, InferRequest& decoded) {
  for (const auto& [name, value] : parameters) {
    if (name == "priority") {
      ASSIGN_OR_RETURN(decoded.priority, CountOf(name, value));
    } else if (name == "timeout") {
      ASSIGN_OR_RETURN(decoded.timeout_us, CountOf(name, value));
    } else if (!IsHint(name)) {
      ASSIGN_OR_RETURN(std::string text, TextOf(name, value));
      RETURN_IF_ERROR(SetParameter(name, std::move(text), decoded.request));
    }
  }
  return absl::OkStatus();
}

absl::Status DecodeElements(const ModelInferRequest& message, const wire::Payloads& payloads,
                            InferRequest& decoded) {
  const auto& raw = message.raw_input_contents();
  int raw_used = 0;
  for (int i = 0; i < message.inputs_size(); ++i) {
    const ModelInferRequest::InferInputTensor& given = message.inputs(i);
    wire::WireTensor& input = decoded.request.inputs[i];
    const std::string name = Printable(input.name);
    ASSIGN_OR_RETURN(input.spec, CheckSpec(name, std::move(input.spec)));
    ASSIGN_OR_RETURN(std::optional<wire::Shared> place, PlaceOf(input.name, given.parameters()));
    if (HasElements(given.contents()) && (place || !raw.empty())) {
      return Invalid(name, " has contents, which excludes ",
                     place ? "shared memory" : "raw_input_contents");
    }
    const bool images = given.datatype() == kBytesDatatype;
    if (place) {
      if (images) return Invalid(name, " is BYTES, which cannot lie in shared memory");
      input.source = *std::move(place);
      continue;
    }
    std::optional<wire::Payload> bytes;
    if (!raw.empty()) {
      if (raw_used == raw.size()) return Invalid(name, " has no entry in raw_input_contents");
      bytes = payloads.Get(raw[raw_used++]);
    }
    if (images) {
      ASSIGN_OR_RETURN(input.source, DecodeFiles(name, std::exchange(input.spec, {}).elements(),
                                                 bytes, given.contents(), payloads));
    } else if (bytes) {
      RETURN_IF_ERROR(CheckByteSize(name, input.spec, bytes->size()));
      input.source = *std::move(bytes);
    } else {
      ASSIGN_OR_RETURN(Bytes packed, DecodeContents(name, input.spec, given.contents()));
      decoded.packed_bytes += input.spec.bytes();
      input.source = wire::Payload(std::move(packed));
    }
  }
  if (raw_used == raw.size()) return absl::OkStatus();
  return Invalid("raw_input_contents has ", raw.size(), " entries, for ", raw_used,
                 " inputs outside shared memory");
}

absl::Status DecodeOutputs(const ModelInferRequest& message, const OperatorInfo* op,
                           InferRequest& decoded) {
  wire::WireRequest& request = decoded.request;
  for (const ModelInferRequest::InferRequestedOutputTensor& output : message.outputs()) {
    if (op != nullptr && output.name() != "y") {
      return Invalid(op->name, ": it has no output \"", Printable(output.name()), "\", only y");
    }
    request.pipeline.outputs.push_back(output.name());
    ASSIGN_OR_RETURN(request.destinations.emplace_back(),
                     PlaceOf(output.name(), output.parameters(), &decoded.classes.emplace_back()));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<InferRequest> DecodeRequest(const ModelInferRequest& message,
                                           const wire::Payloads& payloads, const OperatorInfo* op) {
  InferRequest decoded;
  RETURN_IF_ERROR(DescribeInputs(message, decoded.request));
  if (op != nullptr) {
    RETURN_IF_ERROR(AddStep(*op, decoded.request));
  } else {
    decoded.request.model = message.model_name();
  }
  RETURN_IF_ERROR(DecodeParameters(message.parameters(), decoded));
  RETURN_IF_ERROR(DecodeElements(message, payloads, decoded));
  RETURN_IF_ERROR(DecodeOutputs(message, op, decoded));
  return decoded;
}

}  // namespace opserve::oip
