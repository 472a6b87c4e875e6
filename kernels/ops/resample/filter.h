// Which inputs make each output along one axis of a resize, and with what weights.
#pragma once

#include <vector>

#include "kernels/ops/resample/params.h"

namespace opserve {

// These are ONNX's modes, in the terms of its Resize.
struct ResampleFilter {
  enum class Kind { kNearest, kLinear, kCubic };
  enum class Mapping {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kShiftedHalfPixel,
    kCrop,
  };
  enum class Nearest { kHalfDown, kHalfUp, kFloor, kCeil, kFloorUnlessShrinking };

  Kind kind = Kind::kNearest;
  Mapping mapping = Mapping::kHalfPixel;
  Nearest nearest = Nearest::kHalfDown;
  bool antialias = false;
  bool exclude_outside = false;  // Otherwise the edges repeat.
  double cubic = -0.75;
};

// `length` and `outputs` are positive, and `scale` is near their ratio.
struct ResampleAxis {
  int64_t length = 1;
  int64_t outputs = 1;
  double scale = 1;
  double crop_start = 0;  // As fractions of the length.
  double crop_end = 1;
};

// No output has more inputs.
int64_t TapsOf(const ResampleFilter& filter, const ResampleAxis& axis);

struct ResampleTables {
  std::vector<ResampleSpan> spans;
  std::vector<double> weights;  // TapsOf for each output.
};

ResampleTables TablesOf(const ResampleFilter& filter, const ResampleAxis& axis);

}  // namespace opserve
