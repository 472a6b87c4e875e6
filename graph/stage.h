// A model that is imported for each set of lengths. Where a shape depends on data, its graph is cut
// into stages, and each is imported once the one before has run.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "opserve/tensor.h"

namespace opserve {

// The elements of a constant input, which need not be in memory.
struct ConstantSource {
  std::string key;  // Within one model, equal only for the same bytes.
  std::function<absl::Status(std::span<std::byte>)> read;
};

struct Stage {
  Graph graph;  // Its last inputs are constant.
  std::vector<ConstantSource> constants;

  // Null for the last stage. Otherwise the first output is a small tensor whose bytes it takes, and
  // the other outputs are the inputs of the stage that it gives.
  std::function<absl::StatusOr<Stage>(const Bytes& answer)> next = {};
};

}  // namespace opserve
