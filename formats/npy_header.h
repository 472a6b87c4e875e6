// The start of a .npy file: a magic string, a version, and a Python dictionary as text.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "opserve/tensor_spec.h"

namespace opserve {

struct NpyHeader {
  TensorSpec spec;
  bool big_endian = false;
  bool fortran_order = false;
  size_t data_offset = 0;  // Within the file.
};

// `file` starts with the magic string. The result's description has passed CheckSpec.
absl::StatusOr<NpyHeader> ParseNpyHeader(absl::string_view file);

// All that comes before the elements of a little-endian, row-major array.
std::string FormatNpyHeader(const TensorSpec& spec);

}  // namespace opserve
