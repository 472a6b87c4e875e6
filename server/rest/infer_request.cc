#include "server/rest/infer_request.h"

#include <ranges>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/encoded_image.h"
#include "opserve/errors.h"
#include "server/inference/datatypes.h"
#include "server/inference/parameters.h"
#include "server/rest/json.h"

namespace opserve::rest {
namespace {

using Input = inference::ModelInferRequest::InferInputTensor;
using Parameters = google::protobuf::Map<std::string, inference::InferParameter>;

// A member that is null or absent counts as an empty one of its kind.
absl::StatusOr<const Json*> Member(const Json& object, const char* name, Json::value_t kind) {
  static const std::array<Json, 3> kEmpty{Json::object(), Json::array(), Json("")};
  if (!object.is_object()) return Invalid("it is a JSON ", object.type_name(), ", not an object");
  const Json& empty = *std::ranges::find(kEmpty, kind, &Json::type);
  const auto found = object.find(name);
  if (found == object.end() || found->is_null()) return &empty;
  if (found->type() == kind) return &*found;
  return Invalid("`", name, "` must be a JSON ", empty.type_name(), ", not a ", found->type_name());
}

absl::Status ReadText(const Json& object, const char* name, std::string& text) {
  ASSIGN_OR_RETURN(const Json* const member, Member(object, name, Json::value_t::string));
  text = member->get<std::string>();
  return absl::OkStatus();
}

// Each takes hundreds of bytes in a message.
class PartCount {
 public:
  explicit PartCount(const Limits& limits) : limits_(limits) {}

  absl::StatusOr<const Json*> Counted(const Json& object, const char* name, Json::value_t kind) {
    ASSIGN_OR_RETURN(const Json* const member, Member(object, name, kind));
    parts_ += static_cast<int64_t>(member->size());
    if (parts_ <= limits_.max_message_parts) return member;
    return OverLimit("the request has too many parts", limits_, &Limits::max_message_parts);
  }

 private:
  const Limits& limits_;
  int64_t parts_ = 0;
};

absl::Status ReadParameters(const Json& object, PartCount& parts, Parameters& parameters) {
  ASSIGN_OR_RETURN(const Json* const given,
                   parts.Counted(object, "parameters", Json::value_t::object));
  for (const auto& [name, value] : given->items()) {
    inference::InferParameter& parameter = parameters[name];
    if (value.is_boolean()) {
      parameter.set_bool_param(value.get<bool>());
    } else if (value.is_number_unsigned()) {
      parameter.set_uint64_param(value.get<uint64_t>());
    } else if (value.is_number_integer()) {
      parameter.set_int64_param(value.get<int64_t>());
    } else if (value.is_number()) {
      parameter.set_double_param(value.get<double>());
    } else if (value.is_string()) {
      parameter.set_string_param(value.get<std::string>());
    } else {
      return Invalid("the parameter \"", Printable(name),
                     "\" must be a number, a bool or a string; ",
                     "a list is a string like \"2,3\"");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Scalar> NumberOf(const Json& value) {
  if (value.is_number_unsigned()) return value.get<uint64_t>();
  if (value.is_number_integer()) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return int64_t{value.get<bool>() ? 1 : 0};
  // JSON has no number for "NaN" or "-Infinity".
  if (value.is_string()) return ParseScalar(value.get_ref<const std::string&>());
  return Invalid("it holds a JSON ", value.type_name(), ", not a number");
}

// The elements are flat, or in lists that nest up to `depth` deep.
absl::Status Pack(const Json& list, int depth, DType type, std::string& bytes) {
  for (const Json& value : list) {
    if (value.is_array() && depth > 1) {
      RETURN_IF_ERROR(Pack(value, depth - 1, type, bytes));
      continue;
    }
    if (value.is_array()) return Invalid("its lists nest deeper than its shape");
    ASSIGN_OR_RETURN(const Scalar number, NumberOf(value));
    ASSIGN_OR_RETURN(const uint64_t bits, EncodeScalar(number, type));
    bytes.append(reinterpret_cast<const char*>(&bits), SizeOf(type));
  }
  return absl::OkStatus();
}

// As an element of a raw BYTES tensor.
std::string LengthPrefix(size_t size) {
  const auto length = static_cast<uint32_t>(size);
  return {reinterpret_cast<const char*>(&length), sizeof(length)};
}

// Images are strings of base64, in a flat list or each in a list of its own.
absl::StatusOr<Bytes> ReadImages(const Json& object, Ticket& ticket) {
  ASSIGN_OR_RETURN(const Json* const data, Member(object, "data", Json::value_t::array));
  std::string bytes;
  for (const Json& element : *data) {
    const Json& text = element.is_array() && element.size() == 1 ? element[0] : element;
    std::string file;
    if (!text.is_string() || !absl::Base64Unescape(text.get_ref<const std::string&>(), &file)) {
      return Invalid("it is BYTES, so `data` must hold images as strings of base64");
    }
    absl::StrAppend(&bytes, LengthPrefix(file.size()), file);
  }
  RETURN_IF_ERROR(ticket.Charge(std::ssize(bytes)));
  return Bytes::Own(std::move(bytes));
}

absl::StatusOr<Bytes> ReadNumbers(const Json& object, const Input& input, Ticket& ticket) {
  const std::optional<DType> type = oip::ParseDatatype(input.datatype());
  if (!type) return Bytes();  // The message's own decoder lists the types.
  ASSIGN_OR_RETURN(const TensorSpec spec,
                   CheckSpec("it", {*type, {input.shape().begin(), input.shape().end()}}));
  ASSIGN_OR_RETURN(const Json* const data, Member(object, "data", Json::value_t::array));
  std::string bytes;
  RETURN_IF_ERROR(WithContext("data", Pack(*data, spec.rank(), *type, bytes)));
  if (std::ssize(bytes) != spec.bytes()) {
    return Invalid("its shape ", ToString(spec.shape), " needs ", spec.elements(),
                   " elements in `data`, not ", bytes.size() / SizeOf(*type));
  }
  RETURN_IF_ERROR(ticket.Charge(spec.bytes()));
  return Bytes::Own(std::move(bytes));
}

// It takes the input's bytes off the front of `raw`, if they are there.
absl::Status ReadInput(const Json& object, Bytes& raw, PartCount& parts, Ticket& ticket,
                       InferBody& decoded) {
  Input& input = *decoded.message.add_inputs();
  RETURN_IF_ERROR(ReadText(object, "name", *input.mutable_name()));
  RETURN_IF_ERROR(ReadText(object, "datatype", *input.mutable_datatype()));
  RETURN_IF_ERROR(ReadParameters(object, parts, *input.mutable_parameters()));
  ASSIGN_OR_RETURN(const Json* const shape, parts.Counted(object, "shape", Json::value_t::array));
  for (const Json& length : *shape) {
    if (!length.is_number_integer()) return Invalid("`shape` must hold whole numbers");
    input.add_shape(length.get<int64_t>());
  }
  const bool shared = input.parameters().contains("shared_memory_region");
  const auto size = input.parameters().find("binary_data_size");
  const bool binary = size != input.parameters().end();
  if (const auto data = object.find("data");
      (shared || binary) && data != object.end() && !data->empty()) {
    return Invalid("it has `data`, which excludes ", shared ? "shared memory" : "binary_data_size");
  }
  if (shared) return absl::OkStatus();
  Bytes bytes;
  if (binary) {
    ASSIGN_OR_RETURN(const uint64_t count, oip::CountOf(size->first, size->second));
    if (count > raw.size()) {
      return Invalid("binary_data_size is ", count, ", but only ", raw.size(),
                     " bytes are left after the ", kJsonLengthHeader, " of JSON");
    }
    bytes = raw.Slice(0, count);
    raw = raw.Slice(count, raw.size() - count);
  } else {
    ASSIGN_OR_RETURN(bytes, input.datatype() == oip::kBytesDatatype
                                ? ReadImages(object, ticket)
                                : ReadNumbers(object, input, ticket));
  }
  decoded.message.add_raw_input_contents(decoded.payloads.Hold(wire::Payload(std::move(bytes))));
  return absl::OkStatus();
}

absl::StatusOr<const Port*> OnlyInputOf(const oip::Entry& entry) {
  if (entry.model->inputs.size() == 1 && entry.op == nullptr) return entry.model->inputs.data();
  return Invalid("a body with no JSON needs a model with one input");
}

// The last open length takes what the others leave, and any open one before it is 1.
absl::Status ReadBareInput(const Bytes& body, const oip::Entry& model, InferBody& decoded) {
  ASSIGN_OR_RETURN(const Port* const port, OnlyInputOf(model));
  const TensorSpec& spec = port->spec;
  auto left = static_cast<int64_t>(body.size()) / SizeOf(spec.dtype);
  for (const int64_t length : spec.shape) left /= std::max<int64_t>(length, 1);
  Shape shape = spec.shape;
  for (int64_t& length : shape | std::views::reverse) {
    if (length < 0) length = std::exchange(left, 1);
  }
  Input& input = *decoded.message.add_inputs();
  input.set_name(port->name);
  input.set_datatype(oip::DatatypeOf(spec.dtype));
  input.mutable_shape()->Assign(shape.begin(), shape.end());
  decoded.message.add_raw_input_contents(decoded.payloads.Hold(wire::Payload(body)));
  (*decoded.message.mutable_parameters())["binary_data_output"].set_bool_param(true);
  return absl::OkStatus();
}

}  // namespace

absl::Status DecodeImageBody(const Bytes& body, const oip::Entry& model, InferBody& decoded) {
  ASSIGN_OR_RETURN(const Port* const port, OnlyInputOf(model));
  Input& input = *decoded.message.add_inputs();
  input.set_name(port->name);
  input.set_datatype(oip::kBytesDatatype);
  input.add_shape(1);
  input.mutable_contents()->add_bytes_contents(decoded.payloads.Hold(wire::Payload(body)));
  return absl::OkStatus();
}

absl::Status DecodeInferBody(const Bytes& body, const std::string& json_length,
                             const oip::Entry& model, const Limits& limits, Ticket& ticket,
                             InferBody& decoded) {
  if (json_length.empty() && IsEncodedImage(body)) return DecodeImageBody(body, model, decoded);
  uint64_t length = body.size();
  if (!json_length.empty() && (!absl::SimpleAtoi(json_length, &length) || length > body.size())) {
    return Invalid(kJsonLengthHeader, " is \"", Printable(json_length), "\", but the body has ",
                   body.size(), " bytes");
  }
  if (length == 0 && !json_length.empty()) return ReadBareInput(body, model, decoded);
  ASSIGN_OR_RETURN(const Json json, ParseObject(body.Slice(0, length)));
  inference::ModelInferRequest& message = decoded.message;
  PartCount parts(limits);
  RETURN_IF_ERROR(ReadText(json, "id", *message.mutable_id()));
  RETURN_IF_ERROR(ReadParameters(json, parts, *message.mutable_parameters()));

  Bytes raw = body.Slice(length, body.size() - length);
  ASSIGN_OR_RETURN(const Json* const inputs, parts.Counted(json, "inputs", Json::value_t::array));
  for (size_t i = 0; i < inputs->size(); ++i) {
    const absl::Status status = ReadInput((*inputs)[i], raw, parts, ticket, decoded);
    if (!status.ok()) return WithContext(absl::StrCat("inputs[", i, "]"), status);
  }
  if (raw.size() > 0)
    return Invalid(raw.size(), " bytes at the end of the body belong to no input");
  ASSIGN_OR_RETURN(const Json* const outputs, parts.Counted(json, "outputs", Json::value_t::array));
  for (size_t i = 0; i < outputs->size(); ++i) {
    auto& output = *message.add_outputs();
    absl::Status status = ReadText((*outputs)[i], "name", *output.mutable_name());
    status.Update(ReadParameters((*outputs)[i], parts, *output.mutable_parameters()));
    if (!status.ok()) return WithContext(absl::StrCat("outputs[", i, "]"), status);
  }
  return absl::OkStatus();
}

}  // namespace opserve::rest
