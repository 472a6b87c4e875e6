// The OpenCL C sources, which are compiled into the program.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace opserve {

// The text of a file under kernels/, like "ops/pad/pad_gpu.cl", or null.
const char* EmbeddedFile(absl::string_view path);

// That text with each `#include "kernels/..."` replaced by its file, the first time it is named.
absl::StatusOr<std::string> ExpandSource(absl::string_view path);

}  // namespace opserve
