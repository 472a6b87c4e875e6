// A request of the Open Inference Protocol, from gRPC's slices to its plan.

#include <google/protobuf/stubs/logging.h>

#include "core/status_macros.h"
#include "inference/inference.pb.h"
#include "server/inference/translate.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/slices.h"
#include "wire/framing.h"

namespace opserve::fuzz {
namespace {

absl::StatusOr<wire::WireRequest> Decode(const inference::ModelInferRequest& message,
                                         const wire::Payloads& payloads) {
  const auto named = std::ranges::find(Operators(), message.model_name(), &OperatorInfo::name);
  ASSIGN_OR_RETURN(
      oip::InferRequest decoded,
      oip::DecodeRequest(message, payloads, named == Operators().end() ? nullptr : &*named));
  return std::move(decoded.request);
}

}  // namespace

// The input is a byte for the slices, one for the device, and the message.
void TestOne(std::span<const uint8_t> input) {
  const google::protobuf::LogSilencer quiet;
  if (input.size() < 2) return;
  inference::ModelInferRequest ballast, ours, theirs;
  // Parse hands small messages to protobuf whole.
  if (input[0] % 2 == 1) ballast.set_id(std::string(wire::kCopiedBelow, 'b'));
  const std::string bytes = ballast.SerializeAsString() + std::string(TextOf(input.subspan(2)));

  const absl::StatusOr<wire::Payloads> payloads = wire::Parse(InSlices(bytes, 1 + input[0]), ours);
  CheckRequest(payloads.ok() ? Decode(ours, *payloads) : payloads.status(),
               theirs.ParseFromString(bytes) ? Decode(theirs, {}) : Invalid("not protobuf"),
               input[1]);
}

}  // namespace opserve::fuzz
