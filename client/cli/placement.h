// Where a request's tensors lie.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "opserve/client.h"

namespace opserve::cli {

// Whether a step reads the input `name` as weights or a bias.
bool IsWeights(const Request& request, const std::string& name);

// Requests like `request` that can be in flight together, all in one new region of shared memory.
// Each has its own copy of the inputs that are neither weights nor stored, and its own room for
// the outputs in `output_sizes`.
absl::StatusOr<std::vector<Request>> InSharedMemory(
    const Client& client, const Request& request, const std::map<std::string, size_t>& output_sizes,
    size_t copies);

}  // namespace opserve::cli
