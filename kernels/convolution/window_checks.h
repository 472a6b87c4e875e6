// Checks the attributes of a sliding window, and places it on the picture.
#pragma once

#include "absl/status/statusor.h"
#include "opserve/enums.h"
#include "opserve/tensor_spec.h"

namespace opserve {

// A view of the attributes that every convolution with a window has.
struct WindowOptions {
  Layout layout;
  const Shape& stride;
  const Shape& dilation;
  const Shape& pad;
  AutoPad auto_pad;
  PadMode pad_mode;
  bool ceil_mode;
};

template <class Options>
WindowOptions WindowOptionsOf(const Options& o) {
  return {o.layout, o.stride, o.dilation, o.pad, o.auto_pad, o.pad_mode, o.ceil_mode};
}

absl::Status CheckWindowOptions(const WindowOptions& options);

// How a window moves along one axis. It reaches no farther than 2^59 from the picture.
struct WindowPlacement {
  int64_t y_length = 0;
  int64_t before = 0;  // The border.
};

// `side` is 0 for the rows and 1 for the columns. `options` have passed CheckWindowOptions.
absl::StatusOr<WindowPlacement> PlaceWindow(const WindowOptions& options, size_t side,
                                            int64_t x_length, int64_t taps);

}  // namespace opserve
