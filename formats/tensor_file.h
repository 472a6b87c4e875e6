// Tensors in any supported file format. Errors name the path.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "formats/file.h"
#include "opserve/tensor.h"

namespace opserve {

struct TensorFile {
  Tensor tensor;
  bool is_picture = false;  // If so, the tensor is [1,H,W,C].
};

// Reads .npy or a picture, whatever the file is called.
absl::StatusOr<TensorFile> ReadTensorFile(const std::string& path);

// Refuses a name that promises a format that cannot be written, like "y.jpg".
absl::Status CheckOutputPath(const std::string& path);

// Writes PNG if `path` ends in .png, and otherwise .npy.
absl::StatusOr<StagedFile> StageTensorFile(const std::string& path, const Tensor& tensor);

}  // namespace opserve
