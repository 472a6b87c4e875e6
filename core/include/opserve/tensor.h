// Tensors in host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/scalar.h"
#include "opserve/tensor_spec.h"

namespace opserve {

// Immutable bytes, and a share in whatever keeps them alive. Copies are cheap.
class Bytes {
 public:
  Bytes() = default;

  // With no `owner`, the caller keeps `view` alive and unchanged while any copy is in use.
  Bytes(std::span<const std::byte> view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  // Takes over a std::vector or a std::string.
  template <class Container>
  static Bytes Own(Container container) {
    auto owner = std::make_shared<const Container>(std::move(container));
    return {std::as_bytes(std::span(*owner)), owner};
  }

  const std::byte* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  std::span<const std::byte> view() const { return view_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }
  Bytes Slice(size_t offset, size_t size) const { return {view_.subspan(offset, size), owner_}; }

  // Compares contents.
  bool operator==(const Bytes& other) const;

 private:
  std::span<const std::byte> view_;
  std::shared_ptr<const void> owner_;
};

// A description and the bytes that it describes. Copies share the bytes.
struct Tensor {
  TensorSpec spec = {};
  Bytes bytes = {};

  // Tensor::Of<float>({2, 2}, {1, 2, 3, 4})
  template <class T>
  static Tensor Of(Shape shape, std::vector<T> values, Quantization quantization = {}) {
    TensorSpec spec{DTypeOf<T>(), std::move(shape), std::move(quantization)};
    if constexpr (std::is_same_v<T, bool>) {
      return {std::move(spec), Bytes::Own(std::vector<uint8_t>(values.begin(), values.end()))};
    } else {
      return {std::move(spec), Bytes::Own(std::move(values))};
    }
  }

  // A tensor of any type, f16 and bf16 included, from numbers in stored units.
  static absl::StatusOr<Tensor> FromScalars(TensorSpec spec, std::span<const Scalar> values);

  // The elements, in place. Fails unless T is the tensor's type.
  template <class T>
  absl::StatusOr<std::span<const T>> Values() const {
    if (absl::Status status = CheckView(DTypeOf<T>()); !status.ok()) return status;
    return std::span(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
  }

  // The element at a row-major `index`, in stored units.
  Scalar At(int64_t index) const;

  bool operator==(const Tensor&) const = default;

 private:
  absl::Status CheckView(DType type) const;
};

// Checks that `size` bytes are just what the tensor called `name` needs. `spec` passed CheckSpec.
absl::Status CheckByteSize(absl::string_view name, const TensorSpec& spec, size_t size);

}  // namespace opserve
