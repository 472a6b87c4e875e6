// A request's way from gRPC's slices to its plan. Our framing must agree with protobuf's parser.

#include <google/protobuf/stubs/logging.h>

#include "opserve/v1/pipeline.pb.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/slices.h"
#include "wire/framing.h"
#include "wire/operations.h"
#include "wire/requests.h"

namespace opserve::fuzz {
namespace {

// Parse hands small messages to protobuf whole, so this makes one large by a field that is valid
// in `message`: its first tensor, with data. What follows merges into it or adds to it.
std::string Ballast(const google::protobuf::Message& message) {
  const std::unique_ptr<google::protobuf::Message> padded(message.New());
  const OperatorInfo* const info = wire::OperatorOf(message);
  v1::Tensor& tensor = info != nullptr ? wire::MutableOperand(*info, *padded, 0)
                                       : *static_cast<v1::RunRequest&>(*padded).add_inputs();
  tensor.set_data(std::string(wire::kCopiedBelow, 'b'));
  if (info == nullptr) {
    tensor.set_name("ballast");
    tensor.set_dtype(v1::DTYPE_U8);
    tensor.add_shape(wire::kCopiedBelow);
  }
  return padded->SerializeAsString();
}

absl::StatusOr<wire::WireRequest> Decode(const google::protobuf::Message& message,
                                         const wire::Payloads& payloads) {
  return wire::OperatorOf(message) != nullptr
             ? wire::DecodeOperatorRequest(message, payloads)
             : wire::DecodeRunRequest(static_cast<const v1::RunRequest&>(message), payloads);
}

}  // namespace

// The input is a byte for the method, one for the slices, one for the device, and the message.
void TestOne(std::span<const uint8_t> input) {
  const google::protobuf::LogSilencer quiet;
  if (input.size() < 3) return;
  const std::unique_ptr<google::protobuf::Message> ours =
      input[0] < Operators().size() ? wire::NewRequest(Operators()[input[0]])
                                    : std::make_unique<v1::RunRequest>();
  const std::string bytes =
      (input[1] % 2 == 1 ? Ballast(*ours) : "") + std::string(TextOf(input.subspan(3)));

  const absl::StatusOr<wire::Payloads> payloads = wire::Parse(InSlices(bytes, 1 + input[1]), *ours);
  const std::unique_ptr<google::protobuf::Message> theirs(ours->New());
  const bool parsed = theirs->ParseFromString(bytes);
  const absl::StatusOr<wire::WireRequest> request =
      payloads.ok() ? Decode(*ours, *payloads) : payloads.status();
  const absl::StatusOr<wire::WireRequest> expected =
      parsed ? Decode(*theirs, {}) : absl::InvalidArgumentError("not protobuf");
  CheckRequest(request, expected, input[2]);
}

}  // namespace opserve::fuzz
