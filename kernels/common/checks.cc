#include "kernels/common/checks.h"

#include "core/status_macros.h"

namespace opserve {

absl::Status CheckPositiveScales(absl::string_view name, const Quantization& quantization) {
  for (const float scale : quantization.scale) {
    if (scale < 0)
      return Invalid(name, "_scale is ", scale, "; only convert takes a negative scale");
  }
  return absl::OkStatus();
}

absl::Status CheckPerTensor(absl::string_view name, const TensorSpec& spec) {
  if (!spec.quantization.per_axis()) return absl::OkStatus();
  return Invalid(name, " is quantized along an axis (", name, "_axis); it must have one ", name,
                 "_scale for the whole tensor");
}

absl::StatusOr<TensorSpec> PerTensorOutput(absl::string_view name, TensorSpec spec,
                                           const std::vector<float>& scale,
                                           const std::vector<int64_t>& zero_point) {
  spec.quantization = {scale, zero_point};
  if (spec.quantization.per_axis()) {
    return Invalid(name, "_scale and ", name, "_zero_point must be one value each, not ",
                   scale.size(), " and ", zero_point.size());
  }
  RETURN_IF_ERROR(CheckPositiveScales(name, spec.quantization));
  return CheckSpec(name, std::move(spec));
}

absl::Status CheckList(absl::string_view name, const std::vector<int64_t>& values, size_t count,
                       int64_t least, absl::string_view meaning) {
  if (values.size() != count) {
    return Invalid(name, " ", ToString(values), " must have ", count, " values (", meaning, ")");
  }
  for (const int64_t value : values) {
    if (value < least) return Invalid(name, " ", ToString(values), " must be at least ", least);
  }
  return absl::OkStatus();
}

absl::StatusOr<int> CheckAxisOf(absl::string_view name, const Shape& shape,
                                absl::string_view attribute, int64_t axis) {
  const int64_t rank = std::ssize(shape);
  if (axis >= -rank && axis < rank) return AxisFromStart(axis, shape.size());
  return Invalid(
      attribute, " names axis ", axis, ", but ", name, " ", ToString(shape),
      rank == 0 ? " has no axes" : absl::StrCat(" has the axes ", -rank, " to ", rank - 1));
}

absl::Status CheckArithmetic(DType type, const DeviceTraits& device) {
  if (type != DType::kF64 || device.f64) return absl::OkStatus();
  return absl::UnimplementedError("this device has no f64 arithmetic; send f32 instead");
}

absl::Status CheckGroupLimit(const DeviceTraits& device) {
  if (device.shape == KernelShape::kCpu || device.max_group_size >= 16) return absl::OkStatus();
  return absl::UnimplementedError(
      "this device's work-groups are smaller than 16 items; set --kernel_shape=cpu");
}

absl::StatusOr<Picture> PictureOf(const Shape& x, Layout layout) {
  if (x.size() != 3 && x.size() != 4) {
    return Invalid("x ", ToString(x), " has rank ", x.size(), "; it must have rank 4 (",
                   Name(layout), "), or 3 with no batch axis");
  }
  const int64_t batch = x.size() == 4 ? x[0] : 1;
  const int64_t* const last = &x[x.size() - 3];
  return layout == Layout::kNchw ? Picture{batch, last[0], last[1], last[2]}
                                 : Picture{batch, last[2], last[0], last[1]};
}

Shape ShapeOf(const Picture& picture, Layout layout, int rank) {
  const auto& [n, c, h, w] = picture;
  const Shape shape = layout == Layout::kNchw ? Shape{n, c, h, w} : Shape{n, h, w, c};
  return {shape.end() - rank, shape.end()};
}

}  // namespace opserve
