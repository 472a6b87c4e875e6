// Finds and reads models, or only checks them.
#pragma once

#include <ostream>

#include "server/models/readers.h"

namespace opserve {

// Those at the root, under the names that the options give them.
absl::StatusOr<ModelListing> FindModels(const ModelOptions& options);

// Fails if the options name a model that is missing, or if there is none and none can come later.
absl::Status CheckListing(const ModelOptions& options, const ModelListing& listing);

// An error names the model's file.
absl::StatusOr<Model> ReadModel(const std::string& name, const ModelPlace& place,
                                const ModelReading& reading);

// Writes what each model takes and gives, or why it is broken, and then fails. It needs no device.
absl::Status CheckModels(const ModelOptions& options, const Limits& limits, std::ostream& out);

}  // namespace opserve
