// What lies beyond the ends of an axis.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "opserve/enums.h"

namespace opserve::reference {

// The place on an axis of `length` that `position` reads under `mode`, or none for the constant.
inline std::optional<int64_t> BorderSource(int64_t position, int64_t length, PadMode mode) {
  if (position >= 0 && position < length) return position;
  const auto phase = [&](int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case PadMode::kConstant:
      break;
    case PadMode::kEdge:
      return position < 0 ? 0 : length - 1;
    case PadMode::kWrap:
      return phase(length);
    case PadMode::kSymmetric:
      return std::min(phase(2 * length), 2 * length - 1 - phase(2 * length));
    case PadMode::kReflect:
      if (length == 1) return 0;
      return std::min(phase(2 * length - 2), 2 * length - 2 - phase(2 * length - 2));
  }
  return std::nullopt;
}

}  // namespace opserve::reference
