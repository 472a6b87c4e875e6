// Imports a list of steps: that of a request, or that of a model.txtpb.
#pragma once

#include "formats/model_file.h"
#include "graph/builder.h"
#include "opserve/operation.h"

namespace opserve {

// Validates every step, needed or not. An error names its step, if there are several. No step may
// be a call.
absl::StatusOr<Graph> ImportPipeline(const Pipeline& pipeline, std::span<const Graph::Value> inputs,
                                     const GraphBuilder::SizeCheck& check_size);

// The graph's inputs are those that `file` declares, and then its weights, which are constant. Each
// length of -1 becomes a symbol.
absl::StatusOr<Graph> ImportModel(const ModelFile& file, const GraphBuilder::SizeCheck& check_size);

}  // namespace opserve
