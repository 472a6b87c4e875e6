// What the ways to lower Conv and ConvTranspose share. All work with the channels last.
#pragma once

#include "import/onnx/ops/products.h"
#include "import/onnx/ops/windows.h"

namespace opserve::onnx {

// An attribute that fusion gives a Conv. It allows a method that rounds differently.
inline constexpr char kFusedAnyMethod[] = "opserve.any_method";

// An attribute that TFLite's importer gives a Conv. X, the residual and Y are [n, ..., c], and
// the number of groups follows from the channels.
inline constexpr char kChannelsLast[] = "opserve.channels_last";

// What both operators check alike.
struct ConvGeometry {
  explicit ConvGeometry(const Node& node);

  int64_t span(size_t axis) const { return (windows[axis].taps - 1) * windows[axis].dilation + 1; }

  // For a Conv: sets the pads that are automatic, and gives the shape of Y with its channels first.
  Shape PlaceWindows();

  Value x, w;
  const int64_t groups;
  const AutoPad auto_pad;
  const bool same;
  std::vector<Sliding> windows;
  Shape after;
};

// [n, c, ...] as [n, ..., groups, c / groups].
Value GroupsLast(Lowering& g, const Value& x, int64_t groups);
// The same with the channels side by side, so that kernels read them in vectors.
Value GroupedPixels(Lowering& g, const Value& x, int64_t groups);
// The reverse.
Value ChannelsFirst(Lowering& g, const Value& y, Shape shape);

// [filters] as [filters, 1...], which broadcasts to the result.
Value BiasOfFilters(Lowering& g, const Value& bias, const TensorSpec& y);

}  // namespace opserve::onnx
