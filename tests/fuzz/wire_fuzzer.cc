// A request's way from gRPC's slices to its plan. Our framing must agree with protobuf's parser.

#include <google/protobuf/stubs/logging.h>
#include <grpcpp/impl/grpc_library.h>
#include <grpcpp/support/byte_buffer.h>

#include "opserve/v1/pipeline.pb.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/planning.h"
#include "wire/framing.h"
#include "wire/operations.h"
#include "wire/requests.h"

namespace opserve::fuzz {
namespace {

grpc::ByteBuffer InSlices(absl::string_view bytes, size_t slice_size) {
  std::vector<grpc::Slice> slices(1);
  for (size_t at = 0; at < bytes.size(); at += slice_size) {
    slices.emplace_back(bytes.data() + at, std::min(slice_size, bytes.size() - at));
  }
  return {slices.data(), slices.size()};
}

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

void CheckPayloads(const wire::WireTensor& ours, const wire::WireTensor& theirs) {
  Require(ours.spec == theirs.spec || std::holds_alternative<wire::File>(ours.source),
          "both parsers give one description");
  const auto* const payload = std::get_if<wire::Payload>(&ours.source);
  if (payload == nullptr) return;
  Require(static_cast<int64_t>(payload->size()) == ours.spec.bytes(), "bytes fill their tensor");
  const Bytes a = payload->Copy();
  const Bytes b = std::get<wire::Payload>(theirs.source).Copy();
  Require(std::equal(a.data(), a.data() + a.size(), b.data(), b.data() + b.size()),
          "both parsers give the same bytes");
}

}  // namespace

// The input is a byte for the method, one for the slices, one for the device, and the message.
void TestOne(std::span<const uint8_t> input) {
  static const grpc::internal::GrpcLibraryInitializer kGrpc;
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
  Require(request.ok() == expected.ok(), "both parsers accept the same requests");
  if (!request.ok()) return;

  Require(request->inputs.size() == expected->inputs.size(), "both parsers find the same inputs");
  std::vector<GraphInput> inputs;
  for (size_t i = 0; i < request->inputs.size(); ++i) {
    CheckPayloads(request->inputs[i], expected->inputs[i]);
    inputs.push_back({request->inputs[i].name, request->inputs[i].spec, request->inputs[i].store});
  }
  CheckPlanning(request->pipeline, inputs, input[2]);
}

}  // namespace opserve::fuzz
