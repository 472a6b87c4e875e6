// What the Open Inference Protocol calls each element type.
#pragma once

#include <array>
#include <optional>

#include "opserve/enums.h"

namespace opserve::oip {

// In the order of DType.
inline constexpr std::array kDatatypes{"BOOL",   "UINT8", "INT8",   "UINT16", "INT16",
                                       "UINT32", "INT32", "UINT64", "INT64",  "FP16",
                                       "BF16",   "FP32",  "FP64"};
static_assert(kDatatypes.size() == NamesOf(DType{}).size());

// That of strings, and of encoded images.
inline constexpr char kBytesDatatype[] = "BYTES";

inline const char* DatatypeOf(DType type) { return kDatatypes[static_cast<size_t>(type)]; }

inline std::optional<DType> ParseDatatype(absl::string_view name) {
  for (size_t i = 0; i < kDatatypes.size(); ++i) {
    if (name == kDatatypes[i]) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace opserve::oip
