// What the cases of all convolutions are made of.
#pragma once

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "selftest/cases.h"

namespace opserve::testing {

// What decides the program of any convolution.
struct ConvKind {
  DType x;
  DType weights;
  Layout layout;
  size_t rarity = 0;  // 0 for f32, 1 for f16, 2 for u8 with s8 weights, and more for the others.

  // Numbers the kinds, so that a choice of programs can differ between them.
  size_t turn() const { return 2 * rarity + static_cast<size_t>(layout); }
  // Whether its small shapes are swept.
  bool swept() const { return rarity == 0 || rarity == 2; }

  std::string name() const {
    return absl::StrCat(Name(x), IsFloat(x) ? "" : Name(weights), "_", Name(layout));
  }
};

std::vector<ConvKind> AllConvKinds();

// A square window with a program of its own, or with size 0 any other window.
struct Window {
  const char* name;
  int64_t size;
  int64_t stride = 1;
  int64_t dilation = 1;
  bool partial = false;  // Some rows or columns of taps are left out.
};

Activation DrawActivation(Draw& draw);

// `size` is batch, channels, height and width.
Case DrawPictures(Draw& draw, ConvKind kind, Shape size);

// Appends weights and perhaps a bias, and gives a quantization that fits their results.
Quantization AddFilters(Draw& draw, ConvKind kind, const Quantization& x, Shape shape,
                        int64_t filter_axis, reference::Inputs& inputs);

// Chooses the border, and lengthens `pixels` until the window fits.
template <class Options>
void DrawBorder(Draw& draw, const Shape& taps, Shape& pixels, Options& options) {
  if (draw.OneIn(3)) {
    options.auto_pad = draw.Pick({AutoPad::kSameUpper, AutoPad::kSameLower});
    return;
  }
  options.ceil_mode = draw.OneIn(4);
  const bool centred = draw.OneIn(2);
  for (const size_t axis : {0, 1}) {
    const int64_t span = (taps[axis] - 1) * options.dilation[axis] + 1;
    int64_t reach = 0;
    for (const size_t side : {2 * axis, 2 * axis + 1}) {
      options.pad[side] = centred ? span / 2 : draw.OneIn(3) ? 0 : draw.Int(0, span + 1);
      reach += options.pad[side];
    }
    pixels[axis] = std::max(pixels[axis], span - reach);
  }
}

// In kernels/ops/depthwise. `size`, if given, is as for DrawPictures.
Case DrawDepthwise(Draw& draw, ConvKind kind, Window window, bool zero_border, Shape size = {});

// Gives a float convolution an epilogue, and the operand for it.
Case WithEpilogue(Draw& draw, Case drawn);

// For sweeps. `size` is channels, height and width. Quantized sums are scaled by 1, and so stay
// exact too.
Case ExactPicture(Draw& draw, ConvKind kind, Shape size);
Tensor ExactFilters(Draw& draw, ConvKind kind, Shape shape);

template <class Options>
Options ExactOutput(ConvKind kind, Options options) {
  options.layout = kind.layout;
  if (IsFloat(kind.x)) return options;
  options.y_scale = {1};
  options.y_zero_point = {MinOf(kind.x) + 128};
  return options;
}

}  // namespace opserve::testing
