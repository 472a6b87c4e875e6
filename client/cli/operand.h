// Tensors named on the command line.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "formats/tensor_file.h"

namespace opserve::cli {

// Seeded numbers. Floats lie between -1 and 1, and integers cover their type.
absl::StatusOr<TensorFile> RandomTensor(const TensorSpec& spec);

// Reads a file, or makes up seeded numbers for a `source` like "random:f32:1,32,112,112".
absl::StatusOr<TensorFile> ReadOperand(const std::string& source);

// --NAME-scale, --NAME-zero-point and --NAME-axis, since files have no place for them.
std::vector<Parameter> QuantizationFlags(const std::string& name);

// Reads `source`, quantized as the flags of the parameter `name` say.
absl::StatusOr<TensorFile> ReadQuantizedOperand(const std::string& source,
                                                const Arguments& arguments,
                                                const std::string& name);

// A word of the form [NAME=]FILE. A sign that follows a slash belongs to the path, unless
// it ends a known name.
struct Binding {
  std::string name;
  std::string path;
};

// Words with no name take, in order, those of `names` that no word claims. `what` says what the
// names are, like "input".
absl::StatusOr<std::vector<Binding>> Bind(const std::vector<std::string>& words,
                                          const std::vector<std::string>& names,
                                          absl::string_view what);

}  // namespace opserve::cli
