// Checks that several operators share.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device_traits.h"
#include "opserve/tensor_spec.h"

namespace opserve {

// Refuses negative scales, which only convert takes.
absl::Status CheckPositiveScales(absl::string_view name, const Quantization& quantization);

// Refuses a tensor that is quantized along an axis.
absl::Status CheckPerTensor(absl::string_view name, const TensorSpec& spec);

// `spec` with the one positive scale and zero point that the attributes of `name` give.
absl::StatusOr<TensorSpec> PerTensorOutput(absl::string_view name, TensorSpec spec,
                                           const std::vector<float>& scale,
                                           const std::vector<int64_t>& zero_point);

// Checks that the list `name` holds `count` values from `least` up. `meaning` says what they are.
absl::Status CheckList(absl::string_view name, const std::vector<int64_t>& values, size_t count,
                       int64_t least, absl::string_view meaning);

// The axis of the tensor `name` that `axis`, a value of `attribute`, stands for.
absl::StatusOr<int> CheckAxisOf(absl::string_view name, const Shape& shape,
                                absl::string_view attribute, int64_t axis);

// The same for an `axis` that has passed CheckAxisOf.
inline int AxisFromStart(int64_t axis, size_t rank) {
  return static_cast<int>(axis < 0 ? axis + static_cast<int64_t>(rank) : axis);
}

// UNIMPLEMENTED if `type` is f64 and the device cannot compute in it.
absl::Status CheckArithmetic(DType type, const DeviceTraits& device);

// For the GPU's kernels whose items work together.
absl::Status CheckGroupLimit(const DeviceTraits& device);

// The lengths of a tensor of pictures, whichever its layout.
struct Picture {
  int64_t batch = 1;
  int64_t channels = 1;
  int64_t height = 1;
  int64_t width = 1;

  int64_t elements() const { return batch * channels * height * width; }
};

// Reads a shape of rank 4, or of rank 3 with no batch axis.
absl::StatusOr<Picture> PictureOf(const Shape& x, Layout layout);
Shape ShapeOf(const Picture& picture, Layout layout, int rank);

}  // namespace opserve
