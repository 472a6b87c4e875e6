// Tensors to and from their messages.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/tensor.h"
#include "wire/payload.h"

namespace opserve::v1 {
class ModelTensor;
class SharedMemory;
class Tensor;
}  // namespace opserve::v1

namespace opserve::wire {

// The places, other than the message itself, where a tensor's elements can be.
struct Stored {
  std::string id;  // 64 hexadecimal digits in lower case.
};
struct Shared {
  std::string region;
  uint64_t offset = 0;
  uint64_t byte_size = 0;  // 0: the rest of the region.
};
struct Chunked {};
struct File {
  std::string path;
};
struct Images {
  std::vector<Payload> files;
};

// A tensor as a message gives it.
struct WireTensor {
  std::string name = {};
  // Canonical, as from CheckSpec, and a Payload has just its size. But Stored and Images have no
  // description, and a File has only its quantization, unchecked.
  TensorSpec spec = {};
  std::variant<Payload, Stored, Shared, Chunked, File, Images> source = {};
  bool store = false;    // The caller asks the server to keep it.
  bool numbers = false;  // Its Payload is written as numbers.
};

// `name` becomes the tensor's name, also in errors. Refuses a `ref`. It is up to the caller to
// refuse the sources that have no place in its call: above all, a File from the network.
absl::StatusOr<WireTensor> DecodeTensor(absl::string_view name, const v1::Tensor& message,
                                        const Payloads& payloads);

// Writes all of `tensor`, its name included. A Payload has the size that `spec` needs.
void EncodeTensor(const WireTensor& tensor, v1::Tensor& message, Payloads& payloads);

absl::StatusOr<Shared> DecodeShared(const v1::SharedMemory& message);
void EncodeShared(const Shared& shared, v1::SharedMemory& message);

// The description is not checked, since a model's input may have a length of -1.
absl::StatusOr<TensorSpec> DecodeSpec(const v1::ModelTensor& message);
void EncodeSpec(const TensorSpec& spec, v1::ModelTensor& message);

}  // namespace opserve::wire
