// The attributes that convolutions and pools share.
#pragma once

#include <algorithm>

#include "import/onnx/node.h"

namespace opserve::onnx {

// Sums and products of two such numbers cannot overflow.
inline constexpr int64_t kLongestWindowAxis = (int64_t{1} << 29) - 1;

// An attribute with `count` numbers. If it is missing, they are all `least`.
inline Shape WindowList(const Node& node, absl::string_view name, size_t count, int64_t least) {
  Shape values = node.Ints(name);
  if (values.empty()) values.resize(count, least);
  if (values.size() != count || std::ranges::min(values) < least ||
      std::ranges::max(values) > kLongestWindowAxis) {
    Refuse(name, " is ", ToString(values), "; it must hold ", count, " numbers from ", least,
           " to ", kLongestWindowAxis);
  }
  return values;
}

enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

inline AutoPad AutoPadOf(const Node& node) {
  if (node.String("auto_pad", "").empty()) return AutoPad::kNotSet;
  return static_cast<AutoPad>(
      node.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}));
}

// The pads before and after an axis that give ceil(pixels / stride) windows.
inline std::pair<int64_t, int64_t> SamePads(AutoPad mode, int64_t pixels, int64_t span,
                                            int64_t stride) {
  const int64_t last_start = ((pixels + stride - 1) / stride - 1) * stride;
  const int64_t both = std::max<int64_t>(last_start + span - pixels, 0);
  const int64_t before = (both + (mode == AutoPad::kSameLower ? 1 : 0)) / 2;
  return {before, both - before};
}

}  // namespace opserve::onnx
