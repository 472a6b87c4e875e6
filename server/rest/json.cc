#include "server/rest/json.h"

#include <google/protobuf/message.h>

#include "core/status_macros.h"
#include "formats/file.h"
#include "opserve/errors.h"

namespace opserve::rest {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// `index` is ignored unless the field is repeated.
Json JsonOfField(const Message& message, const FieldDescriptor* field, int index) {
  const google::protobuf::Reflection& r = *message.GetReflection();
#define GET(Type) \
  (field->is_repeated() ? r.GetRepeated##Type(message, field, index) : r.Get##Type(message, field))
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return GET(Int32);
    case FieldDescriptor::CPPTYPE_INT64:
      return GET(Int64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return GET(UInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return GET(UInt64);
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return GET(Double);
    case FieldDescriptor::CPPTYPE_FLOAT:
      return GET(Float);
    case FieldDescriptor::CPPTYPE_BOOL:
      return GET(Bool);
    case FieldDescriptor::CPPTYPE_ENUM:
      return GET(Enum)->name();
    case FieldDescriptor::CPPTYPE_STRING:
      return GET(String);
    default:
      return JsonOf(GET(Message));
  }
#undef GET
}

int HttpStatusOf(const absl::Status& error) {
  using Code = absl::StatusCode;
  constexpr std::array<std::pair<Code, int>, 12> kStatuses{{{Code::kInvalidArgument, 400},
                                                            {Code::kFailedPrecondition, 400},
                                                            {Code::kOutOfRange, 400},
                                                            {Code::kUnauthenticated, 401},
                                                            {Code::kPermissionDenied, 403},
                                                            {Code::kNotFound, 404},
                                                            {Code::kAlreadyExists, 409},
                                                            {Code::kResourceExhausted, 413},
                                                            {Code::kCancelled, 499},
                                                            {Code::kUnimplemented, 501},
                                                            {Code::kUnavailable, 503},
                                                            {Code::kDeadlineExceeded, 504}}};
  if (ReasonOf(error) == Reason::kQueueFull) return 429;
  if (ReasonOf(error) == Reason::kOutOfMemory) return 503;
  const auto* const found =
      std::ranges::find(kStatuses, error.code(), &std::pair<Code, int>::first);
  return found == kStatuses.end() ? 500 : found->second;
}

}  // namespace

absl::StatusOr<Json> ParseObject(const Bytes& text) {
  if (text.size() == 0) return Json::object();
  try {
    Json json = Json::parse(AsText(text));
    if (!json.is_object())
      return Invalid("the body is a JSON ", json.type_name(), ", not an object");
    return json;
  } catch (const Json::exception& error) {
    constexpr size_t kLongest = 200;
    const absl::string_view cause = error.what();  // It starts with the library's own code.
    return Invalid("the body is not JSON:", cause.substr(cause.find(']') + 1, kLongest));
  }
}

Json JsonOf(const Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  Json json = Json::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* const field = message.GetDescriptor()->field(i);
    if (!field->is_repeated()) {
      if (field->containing_oneof() != nullptr && !reflection.HasField(message, field)) continue;
      json[field->name()] = JsonOfField(message, field, 0);
      continue;
    }
    Json& list = json[field->name()] = Json::array();
    for (int j = 0; j < reflection.FieldSize(message, field); ++j) {
      list.push_back(JsonOfField(message, field, j));
    }
  }
  return json;
}

std::string TextOf(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

HttpResponse JsonResponse(const Json& json, int status) {
  return {status, {{"Content-Type", "application/json"}}, {Bytes::Own(TextOf(json) + "\n")}};
}

HttpResponse ErrorResponse(const absl::Status& error) {
  HttpResponse response =
      JsonResponse({{"error", std::string(error.message())}}, HttpStatusOf(error));
  response.headers.emplace_back("Opserve-Reason", Name(ReasonOf(error)));
  if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (response.status == 429) response.headers.emplace_back("Retry-After", "1");
  return response;
}

}  // namespace opserve::rest
