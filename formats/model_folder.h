// The files that lie beside a model.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/text.h"

namespace opserve {

// The path of a file that `model_file` names. With links followed, it must lie in the model's
// folder, or in the one where the model file really is: in the Hugging Face cache, every file is a
// link into one folder of blobs.
absl::StatusOr<std::filesystem::path> PathInside(const std::filesystem::path& model_file,
                                                 const std::string& name);

absl::StatusOr<std::string> ReadText(const std::filesystem::path& path, Comments comments);

// One for each line. Errors call the bytes `name`.
absl::StatusOr<std::vector<std::string>> ParseLabels(const std::string& name,
                                                     absl::string_view bytes);

// Those of the file `name`.
absl::StatusOr<std::vector<std::string>> ReadLabels(const std::filesystem::path& model_file,
                                                    const std::string& name);

}  // namespace opserve
