// A model or pipeline in a local file, made into a request that any server can run.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "opserve/info.h"
#include "opserve/request.h"

namespace opserve::cli {

struct ModelFile {
  Request request;  // The steps, the names of the outputs, and the weights.
  ModelInfo info;   // The labels, and the inputs if the file declares them.
};

// Reads an opserve.v1.Model in text format, and the files that it names. `path` is the file, or a
// folder that holds model.txtpb. Unlike on a server, only `steps` is required.
absl::StatusOr<ModelFile> ReadModelFile(const std::string& path);

}  // namespace opserve::cli
