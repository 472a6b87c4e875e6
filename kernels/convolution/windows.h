// For convolutions whose options have a layout, a stride, a dilation and a border.
#pragma once

#include "kernels/common/layouts.h"
#include "kernels/operators.h"
#include "kernels/ops/pad/pad.h"

namespace opserve {

// The lengths of y. `taps` are the window's height and width.
template <class Options>
Dims WindowedLengths(Dims x, const Options& conv, const Dim& filters, std::span<const Dim> taps) {
  x[ChannelAxis(x.size(), conv.layout)] = filters;
  for (const size_t side : {0, 1}) {
    Dim& length = x[HeightAxis(x.size(), conv.layout) + side];
    const int64_t stride = conv.stride[side];
    if (conv.auto_pad == AutoPad::kNone) {
      const Dim span = (taps[side] + -1) * conv.dilation[side] + 1;
      const Dim room = length + conv.pad[2 * side] + conv.pad[2 * side + 1] + span * -1;
      length = (room + (conv.ceil_mode ? -1 : 0)) / stride + (conv.ceil_mode ? 2 : 1);
    } else {
      length = (length + -1) / stride + 1;
    }
  }
  return x;
}

// As Op::Absorb: turns a pad of height and width into the border of a convolution that has none.
template <class Options>
OpPtr AbsorbPad(const Op& producer, const TensorSpec& x, Options conv) {
  if (OptionsOf<PadOptions>(producer) == nullptr) return nullptr;
  const PadOptions& pad = *OptionsOf<PadOptions>(producer);
  if (conv.pad != Shape(4, 0) || conv.auto_pad != AutoPad::kNone || conv.ceil_mode) return nullptr;
  const bool same_border = pad.mode == PadMode::kConstant
                               ? PadValueBits(x, pad) == PadValueBits(x, {})
                               : pad.mode == PadMode::kEdge || pad.mode == PadMode::kReflect;
  if (!same_border || x.elements() == 0) return nullptr;
  const int height = static_cast<int>(HeightAxis(x.shape.size(), conv.layout));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool spatial = axis == height || axis == height + 1;
    for (const int64_t count : {pad.before[axis], pad.after[axis]}) {
      if (count < 0 || (count > 0 && !spatial)) return nullptr;
    }
  }
  conv.pad = {pad.before[height], pad.after[height], pad.before[height + 1], pad.after[height + 1]};
  conv.pad_mode = pad.mode;
  return MakeOp(conv);
}

}  // namespace opserve
