// Facts about element types.
#pragma once

#include <cstdint>
#include <type_traits>

#include "opserve/enums.h"

namespace opserve {

// Bytes in one element.
constexpr int SizeOf(DType type) {
  constexpr std::array kSizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return kSizes[static_cast<size_t>(type)];
}

constexpr bool IsFloat(DType type) { return type >= DType::kF16; }

// `bool` is not an integer.
constexpr bool IsInteger(DType type) { return type != DType::kBool && !IsFloat(type); }

constexpr bool IsSignedInteger(DType type) {
  return type == DType::kS8 || type == DType::kS16 || type == DType::kS32 || type == DType::kS64;
}

constexpr bool IsQuantizable(DType type) {
  return IsInteger(type) && (SizeOf(type) <= 2 || type == DType::kS32);
}

// The range of an integer type, or of `bool`.
constexpr uint64_t MaxOf(DType type) {
  if (type == DType::kBool) return 1;
  return UINT64_MAX >> (64 - 8 * SizeOf(type) + (IsSignedInteger(type) ? 1 : 0));
}
constexpr int64_t MinOf(DType type) {
  return IsSignedInteger(type) ? -static_cast<int64_t>(MaxOf(type)) - 1 : 0;
}

// The element type that the C++ type T holds. C++20 has none for f16 and bf16.
template <class T>
constexpr DType DTypeOf() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::kF32 : DType::kF64;
  if (sizeof(T) == 1) return kSigned ? DType::kS8 : DType::kU8;
  if (sizeof(T) == 2) return kSigned ? DType::kS16 : DType::kU16;
  if (sizeof(T) == 4) return kSigned ? DType::kS32 : DType::kU32;
  return kSigned ? DType::kS64 : DType::kU64;
}

}  // namespace opserve
