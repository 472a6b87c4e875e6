#include "tests/fuzz/slices.h"

#include <grpcpp/impl/grpc_library.h>

#include "tests/fuzz/check.h"
#include "tests/fuzz/planning.h"

namespace opserve::fuzz {
namespace {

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

grpc::ByteBuffer InSlices(absl::string_view bytes, size_t slice_size) {
  static const grpc::internal::GrpcLibraryInitializer kGrpc;
  std::vector<grpc::Slice> slices(1);
  for (size_t at = 0; at < bytes.size(); at += slice_size) {
    slices.emplace_back(bytes.data() + at, std::min(slice_size, bytes.size() - at));
  }
  return {slices.data(), slices.size()};
}

void CheckRequest(const absl::StatusOr<wire::WireRequest>& request,
                  const absl::StatusOr<wire::WireRequest>& expected, int variant) {
  Require(request.ok() == expected.ok(), "both parsers accept the same requests");
  if (!request.ok()) return;

  Require(request->inputs.size() == expected->inputs.size(), "both parsers find the same inputs");
  std::vector<RequestInput> inputs;
  for (size_t i = 0; i < request->inputs.size(); ++i) {
    CheckPayloads(request->inputs[i], expected->inputs[i]);
    inputs.push_back({request->inputs[i].name, request->inputs[i].spec, request->inputs[i].store});
  }
  CheckPlanning(request->pipeline, inputs, variant);
}

}  // namespace opserve::fuzz
