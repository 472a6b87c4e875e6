// Messages to and from gRPC's buffers, with no copy of their `bytes` fields, at any depth and in
// any type of message. On the wire they are ordinary protobuf.
#pragma once

#include "absl/status/statusor.h"
#include "wire/payload.h"

namespace grpc {
class ByteBuffer;
}
namespace google::protobuf {
class Message;
}

namespace opserve::wire {

// Protobuf's own limit on a message.
inline constexpr size_t kMaxMessageBytes = 0x7fffffff;

// Fills `message`, or gives INVALID_ARGUMENT. Read its `bytes` fields only through the result's
// Get. The result outlives `buffer` and `message`. Two bytes on the wire can become an object of
// hundreds, so a server refuses more than `max_parts` nested messages, strings and lists.
absl::StatusOr<Payloads> Parse(const grpc::ByteBuffer& buffer, google::protobuf::Message& message,
                               int64_t max_parts = kMaxMessageBytes);

// Fills only the numbers and short strings at the top of `message`, like its id. It takes little
// memory however large `buffer` is, and stops at the first damage.
absl::Status ParseScalars(const grpc::ByteBuffer& buffer, google::protobuf::Message& message);

// Fills `buffer`. Large payloads become slices, and their owners are released when gRPC has sent
// them, on any thread. Those under kCopiedBelow bytes are copied, and hold on to nothing.
// A message over kMaxMessageBytes gives an error of MessageTooLarge.
absl::Status Serialize(const google::protobuf::Message& message, const Payloads& payloads,
                       grpc::ByteBuffer& buffer);

}  // namespace opserve::wire
