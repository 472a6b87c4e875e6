// The enumerations of the operators' vocabulary, with the names that every interface uses.
#pragma once

#include <array>
#include <cstddef>

#include "absl/strings/string_view.h"

namespace opserve {

enum class DType { kBool, kU8, kS8, kU16, kS16, kU32, kS32, kU64, kS64, kF16, kBF16, kF32, kF64 };
enum class PadMode { kConstant, kReflect, kSymmetric, kEdge, kWrap };
enum class Rounding { kTruncate, kNearestEven };
enum class Overflow { kSaturate, kWrap };
enum class Layout { kNchw, kNhwc };
enum class WeightsLayout { kOihw, k1hwo, kOhwi };
enum class AutoPad { kNone, kSameUpper, kSameLower };
enum class Activation { kNone, kRelu, kRelu1, kRelu6 };

// NamesOf(E{}) lists the names of E's values in order. On the wire, value i has the number i + 1.
constexpr auto NamesOf(DType) {
  return std::array{"bool", "u8",  "s8",  "u16",  "s16", "u32", "s32",
                    "u64",  "s64", "f16", "bf16", "f32", "f64"};
}
constexpr auto NamesOf(PadMode) {
  return std::array{"constant", "reflect", "symmetric", "edge", "wrap"};
}
constexpr auto NamesOf(Rounding) { return std::array{"truncate", "nearest_even"}; }
constexpr auto NamesOf(Overflow) { return std::array{"saturate", "wrap"}; }
constexpr auto NamesOf(Layout) { return std::array{"nchw", "nhwc"}; }
constexpr auto NamesOf(WeightsLayout) { return std::array{"oihw", "1hwo", "ohwi"}; }
constexpr auto NamesOf(AutoPad) { return std::array{"none", "same_upper", "same_lower"}; }
constexpr auto NamesOf(Activation) { return std::array{"none", "relu", "relu1", "relu6"}; }

template <class E>
concept NamedEnum = requires(E value) {
  NamesOf(value);
};

template <NamedEnum E>
constexpr absl::string_view Name(E value) {
  constexpr auto kNames = NamesOf(E{});
  const auto index = static_cast<size_t>(value);
  return index < kNames.size() ? kNames[index] : "unknown";
}

}  // namespace opserve
