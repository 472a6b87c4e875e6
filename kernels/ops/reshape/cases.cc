// Reshapes that merge axes and add one.

#include "selftest/movable.h"

namespace opserve::testing {
namespace {

using enum DType;

Case DrawReshape(Draw& draw) {
  const TensorSpec x = DrawMovable(draw, draw.Pick({1, 2, 4, 8}), draw.AnyShape());
  ReshapeOptions options;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis == 0 || IsQuantizationAxis(x, axis) || IsQuantizationAxis(x, axis - 1) ||
        draw.OneIn(2)) {
      options.shape.push_back(1);
    }
    options.shape.back() *= x.shape[axis];
  }
  if (options.shape.size() < kMaxRank && draw.OneIn(2)) options.shape.push_back(1);
  if (x.elements() > 0 && !options.shape.empty() && draw.OneIn(2)) options.shape[0] = -1;
  return draw.Unary(options, x, kAnyBits);
}

}  // namespace

void AddReshapeCases(CaseTable& table) {
  table.families.push_back({"reshape", true, DrawReshape});
  const auto reshape = [](Draw& draw, const Shape& lengths) {
    return draw.Unary(ReshapeOptions{{-1}}, {kF32, lengths}, kExact);
  };
  table.sweeps.push_back({"reshape", Shape(2, kPastTwoVectors), reshape});
}

}  // namespace opserve::testing
