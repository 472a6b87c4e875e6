// What a tensor is, without its elements.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/dtype.h"

namespace opserve {

inline constexpr int kMaxRank = 10;

// Axis lengths, outermost first.
using Shape = std::vector<int64_t>;

// real = scale * (stored - zero_point). A tensor with no scale is plain.
struct Quantization {
  std::vector<float> scale = {};         // One, or one for each index along `axis`.
  std::vector<int64_t> zero_point = {};  // None (meaning 0), one, or one for each index.
  std::optional<int64_t> axis = {};      // Negative counts from the end.

  bool per_axis() const { return scale.size() > 1 || zero_point.size() > 1; }
  float ScaleAt(size_t index) const { return scale[scale.size() > 1 ? index : 0]; }
  int64_t ZeroPointAt(size_t index) const {
    return zero_point.empty() ? 0 : zero_point[zero_point.size() > 1 ? index : 0];
  }

  bool operator==(const Quantization&) const = default;
};

// A dense, row-major, little-endian tensor.
struct TensorSpec {
  DType dtype = DType::kF32;
  Shape shape = {};
  Quantization quantization = {};

  int rank() const { return static_cast<int>(shape.size()); }
  bool quantized() const { return !quantization.scale.empty(); }

  // Neither overflows once the description has passed CheckSpec.
  int64_t elements() const;
  int64_t bytes() const { return elements() * SizeOf(dtype); }

  bool operator==(const TensorSpec&) const = default;
};

// Checks the rank, the size and the quantization of the tensor called `name`, and gives its
// canonical description: if quantized, as many zero points as scales, and an axis (not negative)
// only if there are several.
absl::StatusOr<TensorSpec> CheckSpec(absl::string_view name, TensorSpec spec);

// "[1,3,224,224]"
std::string ToString(const Shape& shape);

// "f32 [1,3,224,224]", or "u8 [4] (scale 0.5, zero point 128)"
std::string ToString(const TensorSpec& spec);

}  // namespace opserve
