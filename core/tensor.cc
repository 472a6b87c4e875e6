#include "opserve/tensor.h"

#include <bit>
#include <cstring>

#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {

static_assert(std::endian::native == std::endian::little, "Tensors are little-endian in memory");

bool Bytes::operator==(const Bytes& other) const {
  if (size() != other.size()) return false;
  return size() == 0 || data() == other.data() || std::memcmp(data(), other.data(), size()) == 0;
}

absl::StatusOr<Tensor> Tensor::FromScalars(TensorSpec spec, std::span<const Scalar> values) {
  RETURN_IF_ERROR(CheckSpec("the tensor", {spec.dtype, spec.shape}).status());
  if (spec.elements() != std::ssize(values)) {
    return Invalid("shape ", ToString(spec.shape), " needs ", spec.elements(), " values, not ",
                   values.size());
  }
  const size_t size = SizeOf(spec.dtype);
  std::vector<std::byte> bytes(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) {
    const absl::StatusOr<uint64_t> bits = EncodeScalar(values[i], spec.dtype);
    if (!bits.ok()) return WithContext(absl::StrCat("element ", i), bits.status());
    std::memcpy(&bytes[i * size], &*bits, size);
  }
  return Tensor{std::move(spec), Bytes::Own(std::move(bytes))};
}

Scalar Tensor::At(int64_t index) const {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data() + index * SizeOf(spec.dtype), SizeOf(spec.dtype));
  return DecodeScalar(bits, spec.dtype);
}

absl::Status Tensor::CheckView(DType type) const {
  if (type != spec.dtype) return Invalid("the tensor is ", Name(spec.dtype), ", not ", Name(type));
  if (reinterpret_cast<uintptr_t>(bytes.data()) % SizeOf(type) != 0) {
    return Invalid("the tensor's bytes are not aligned for ", Name(type));
  }
  return absl::OkStatus();
}

absl::Status CheckByteSize(absl::string_view name, const TensorSpec& spec, size_t size) {
  if (size == static_cast<size_t>(spec.bytes())) return absl::OkStatus();
  return Invalid(name, " holds ", size, " bytes, but ", Name(spec.dtype), " ", ToString(spec.shape),
                 " needs ", spec.bytes());
}

}  // namespace opserve
