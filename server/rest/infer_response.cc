#include "server/rest/infer_response.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "core/status_macros.h"
#include "formats/file.h"
#include "server/inference/datatypes.h"
#include "server/rest/infer_request.h"
#include "server/rest/json.h"

namespace opserve::rest {
namespace {

using Output = inference::ModelInferResponse::InferOutputTensor;

bool WantsBinary(const inference::ModelInferRequest& request, int output) {
  if (output < request.outputs_size()) {
    const auto& own = request.outputs(output).parameters();
    if (const auto choice = own.find("binary_data"); choice != own.end())
      return choice->second.bool_param();
  }
  const auto choice = request.parameters().find("binary_data_output");
  return choice != request.parameters().end() && choice->second.bool_param();
}

// All but its elements.
Json Describe(const Output& output) {
  Json json{{"name", output.name()}, {"datatype", output.datatype()}, {"shape", output.shape()}};
  for (const auto& [name, value] : output.parameters())
    json["parameters"][name] = JsonOf(value).front();
  return json;
}

// The shortest text that gives the same element again.
void AppendNumber(const Scalar& number, DType type, std::string& text) {
  std::array<char, 32> digits{};
  const auto append = [&](auto value) {
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  };
  const double real = ToDouble(number);
  if (type == DType::kBool) {
    text += real != 0 ? "true" : "false";
  } else if (!IsFloat(type)) {
    std::visit(append, number);
  } else if (!std::isfinite(real)) {
    text += std::isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"";
  } else if (real == 0 && std::signbit(real)) {
    text += "-0.0";  // Parsers take -0 for the integer.
  } else if (type == DType::kF64) {
    append(real);
  } else {
    append(static_cast<float>(real));
  }
}

// As Classify writes them.
void AppendStrings(absl::string_view bytes, std::string& text) {
  for (uint32_t size = 0; !bytes.empty(); bytes.remove_prefix(sizeof(size) + size)) {
    std::memcpy(&size, bytes.data(), sizeof(size));
    absl::StrAppend(&text, TextOf(std::string(bytes.substr(sizeof(size), size))), ",");
  }
}

// The list is written by hand, since a tree of it would take 16 bytes for each element.
absl::Status AppendData(const Output& output, const Bytes& bytes, const Limits& limits,
                        Ticket& ticket, std::string& text) {
  const std::optional<DType> type = oip::ParseDatatype(output.datatype());
  const size_t size = type ? SizeOf(*type) : 1, longest = size == 1 ? 6 : size == 8 ? 26 : 16;
  const auto most = static_cast<int64_t>(bytes.size() / size * longest);
  if (std::ssize(text) + most > limits.max_message_bytes) {
    return OverLimit(absl::StrCat("without binary_data, the output ", output.name(), " may take ",
                                  most, " bytes"),
                     limits, &Limits::max_message_bytes);
  }
  RETURN_IF_ERROR(ticket.Charge(most));
  text += ",\"data\":[";
  if (!type) AppendStrings(AsText(bytes), text);
  for (size_t at = 0; type && at < bytes.size(); at += size) {
    uint64_t bits = 0;
    std::memcpy(&bits, bytes.data() + at, size);
    AppendNumber(DecodeScalar(bits, *type), *type, text);
    text += ',';
  }
  if (text.back() == ',') text.pop_back();
  text += ']';
  return absl::OkStatus();
}

// The object, with room for more members.
std::string Unclosed(const Json& object) {
  std::string text = TextOf(object);
  text.pop_back();
  return text;
}

}  // namespace

absl::StatusOr<HttpResponse> EncodeInferResponse(const inference::ModelInferRequest& request,
                                                 const inference::ModelInferResponse& message,
                                                 const wire::Payloads& payloads,
                                                 const Limits& limits, Ticket& ticket) {
  const Json top{{"model_name", message.model_name()},
                 {"model_version", message.model_version()},
                 {"id", message.id()}};
  std::string text = Unclosed(top) + ",\"outputs\":[";
  HttpResponse response{.body = std::vector<Bytes>(1)};
  for (int i = 0; i < message.outputs_size(); ++i) {
    const Output& output = message.outputs(i);
    const wire::Payload payload = payloads.Get(message.raw_output_contents(i));
    const Bytes bytes = payload.pieces().size() == 1 ? payload.pieces()[0] : payload.Copy();
    const bool shared = output.parameters().contains("shared_memory_region");
    const bool binary = !shared && WantsBinary(request, i);
    Json description = Describe(output);
    if (binary) {
      description["parameters"]["binary_data_size"] = bytes.size();
      response.body.push_back(bytes);
    }
    absl::StrAppend(&text, i > 0 ? "," : "", Unclosed(description));
    if (!shared && !binary) RETURN_IF_ERROR(AppendData(output, bytes, limits, ticket, text));
    text += '}';
  }
  text += "]}\n";
  const bool mixed = response.body.size() > 1;
  response.headers = {{"Content-Type", mixed ? "application/octet-stream" : "application/json"}};
  if (mixed) response.headers.emplace_back(kJsonLengthHeader, absl::StrCat(text.size()));
  response.body[0] = Bytes::Own(std::move(text));
  return response;
}

}  // namespace opserve::rest
