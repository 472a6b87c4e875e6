// Neighbouring operations that one kernel can do with the same bytes.

#include "kernels/operators.h"
#include "kernels/pad/pad.h"

namespace opserve {
namespace {

// Turns a pad of height and width into the border of a convolution that has none.
template <class ConvOptions>
std::optional<Operation> AbsorbPad(const PadOptions& pad, const TensorSpec& x, ConvOptions conv) {
  if (conv.pad != Shape(4, 0) || conv.auto_pad != AutoPad::kNone || conv.ceil_mode)
    return std::nullopt;
  const bool same_border = pad.mode == PadMode::kConstant
                               ? PadValueBits(x, pad) == PadValueBits(x, {})
                               : pad.mode == PadMode::kEdge || pad.mode == PadMode::kReflect;
  if (!same_border || x.elements() == 0) return std::nullopt;
  const int height = x.rank() - (conv.layout == Layout::kNchw ? 2 : 3);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool spatial = axis == height || axis == height + 1;
    for (const int64_t count : {pad.before[axis], pad.after[axis]}) {
      if (count < 0 || (count > 0 && !spatial)) return std::nullopt;
    }
  }
  conv.pad = {pad.before[height], pad.after[height], pad.before[height + 1], pad.after[height + 1]};
  conv.pad_mode = pad.mode;
  return conv;
}

}  // namespace

std::optional<Operation> Fuse(const Operation& first, const TensorSpec& x,
                              const Operation& second) {
  const auto* const pad = std::get_if<PadOptions>(&first);
  if (pad == nullptr) return std::nullopt;
  if (const auto* conv = std::get_if<DepthwiseConvOptions>(&second))
    return AbsorbPad(*pad, x, *conv);
  if (const auto* conv = std::get_if<SeparableConvOptions>(&second))
    return AbsorbPad(*pad, x, *conv);
  return std::nullopt;
}

}  // namespace opserve
