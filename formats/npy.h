// NumPy's .npy files: versions 1 to 3, in either byte order and either axis order.
//
// NumPy has no bf16, so it is stored as the ml_dtypes package stores it: as opaque elements of two
// bytes ("V2"). The format has no place for quantization.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/tensor.h"

namespace opserve {

// The array that `contents` starts with. It is safe on any bytes, and shares them where it can.
absl::StatusOr<Tensor> ParseNpy(const Bytes& contents);

// The same from a file. Errors name `path`.
absl::StatusOr<Tensor> ReadNpy(const std::string& path);

// The parts of the file that holds `tensor`, whose bytes are not copied.
std::vector<Bytes> EncodeNpy(const Tensor& tensor);

// Writes all of the file or nothing.
absl::Status WriteNpy(const std::string& path, const Tensor& tensor);

}  // namespace opserve
