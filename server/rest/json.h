// What the JSON forms of the protocol's messages share.
#pragma once

#include <nlohmann/json.hpp>

#include "absl/status/statusor.h"
#include "server/http/exchange.h"

namespace google::protobuf {
class Message;
}

namespace opserve::rest {

using Json = nlohmann::json;

// An empty text is an empty object.
absl::StatusOr<Json> ParseObject(const Bytes& text);

// Unlike protobuf's own mapping it writes 64-bit integers as numbers, as the protocol does.
Json JsonOf(const google::protobuf::Message& message);

// Bytes that are not UTF-8 become U+FFFD.
std::string TextOf(const Json& json);

HttpResponse JsonResponse(const Json& json, int status = 200);
HttpResponse ErrorResponse(const absl::Status& error);

}  // namespace opserve::rest
