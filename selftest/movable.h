// Cases for the operators that only move elements.
#pragma once

#include "selftest/cases.h"

namespace opserve::testing {

inline constexpr reference::RandomValues kAnyBits{.special = 0.3};

// Operators that only move elements have one program for all types of a size.
inline TensorSpec DrawMovable(Draw& draw, int size, Shape shape) {
  TensorSpec x{DType::kBool, std::move(shape)};
  do {
    x.dtype = kAllTypes[draw.Int(0, kAllTypes.size() - 1)];
  } while (SizeOf(x.dtype) != size);
  if (IsQuantizable(x.dtype) && draw.OneIn(2)) {
    const bool per_axis = x.rank() > 0 && x.elements() > 0 && draw.OneIn(2);
    x.quantization =
        per_axis ? draw.PerAxis(x, draw.Int(0, x.rank() - 1)) : draw.PerTensor(x.dtype);
  }
  return x;
}

inline bool IsQuantizationAxis(const TensorSpec& x, int axis) {
  return x.quantization.axis == axis || x.quantization.axis == axis - x.rank();
}

}  // namespace opserve::testing
