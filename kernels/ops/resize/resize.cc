#include "kernels/ops/resize/resize.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/ops/resize/params.h"

namespace opserve {
namespace {

// Planning makes a table entry for each row and column, and f32 coordinates must tell them apart.
constexpr int64_t kMaxLength = int64_t{1} << PLACE_BITS;

}  // namespace

absl::StatusOr<TensorSpec> ResizeOutput(const TensorSpec& x, const ResizeOptions& options) {
  if (!IsFloat(x.dtype) && x.dtype != DType::kU8 && x.dtype != DType::kU16) {
    return Invalid("x is ", Name(x.dtype), "; it must be u8, u16, f16, bf16, f32 or f64");
  }
  RETURN_IF_ERROR(CheckPerTensor("x", x));
  RETURN_IF_ERROR(CheckList("size", options.size, 2, 1, "height, width"));
  ASSIGN_OR_RETURN(Picture picture, PictureOf(x.shape, options.layout));
  if (picture.height == 0 || picture.width == 0) {
    return Invalid("x ", ToString(x.shape), " (", Name(options.layout), ") has no pixels to scale");
  }
  if (std::max({picture.height, picture.width, options.size[0], options.size[1]}) > kMaxLength) {
    return Invalid("size ", ToString(options.size), " and the sides of x ", ToString(x.shape),
                   " must be at most ", kMaxLength);
  }
  picture.height = options.size[0];
  RETURN_IF_ERROR(
      CheckSpec("x at its new height", {DType::kF64, ShapeOf(picture, options.layout, 4)})
          .status());
  picture.width = options.size[1];
  return CheckSpec("y", {x.dtype, ShapeOf(picture, options.layout, x.rank()), x.quantization});
}

}  // namespace opserve
