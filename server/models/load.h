// Loads the models at a path, or only checks them.
#pragma once

#include <filesystem>
#include <ostream>

#include "server/engine/engines.h"
#include "server/models/model.h"
#include "server/models/options.h"

namespace opserve {

// Reads each model, and warms it on each device. An error names the model's file. With `broken`, a
// model that fails is listed there, and the others are loaded.
absl::StatusOr<Models> LoadModels(const std::filesystem::path& root, const Limits& limits,
                                  const ModelOptions& options, Engines& engines,
                                  BrokenModels* broken);

// Writes what each model takes and gives, or why it is broken, and then fails. It needs no device.
absl::Status CheckModels(const std::filesystem::path& root, const Limits& limits,
                         const ModelOptions& options, std::ostream& out);

}  // namespace opserve
