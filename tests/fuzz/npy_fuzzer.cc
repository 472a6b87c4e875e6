// .npy files. What is accepted is whole, and survives being written and read again.

#include "formats/file.h"
#include "formats/npy.h"
#include "tests/fuzz/check.h"

namespace opserve::fuzz {

void TestOne(std::span<const uint8_t> input) {
  const absl::StatusOr<Tensor> tensor = ParseNpy(Bytes(std::as_bytes(input), nullptr));
  if (!tensor.ok()) return;
  Require(CheckSpec("x", tensor->spec).ok(), "the description is valid");
  Require(tensor->spec.bytes() == static_cast<int64_t>(tensor->bytes.size()), "bytes fill it");

  std::string file;
  for (const Bytes& part : EncodeNpy(*tensor)) file += std::string(AsText(part));
  const absl::StatusOr<Tensor> again = ParseNpy(Bytes(std::as_bytes(std::span(file)), nullptr));
  Require(
      again.ok() && again->spec == tensor->spec && AsText(again->bytes) == AsText(tensor->bytes),
      "it survives a round trip");
}

}  // namespace opserve::fuzz
