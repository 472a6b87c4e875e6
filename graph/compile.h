// The stages that need no device: compiling a graph once, and binding it to each request's lengths.
#pragma once

#include "graph/graph.h"

namespace opserve {

struct CompiledGraph {
  // Runs once on each device. Its inputs are the constant inputs, and its outputs are the constants
  // that `run` reads: folded, packed, or just as they came.
  Graph fold;
  // Runs for each batch. Its inputs are the other inputs, and then the outputs of `fold`.
  Graph run;
};

// Keeps only what the outputs need. Without `fuse`, each node that is left keeps its own launches.
// The result holds for any values of the symbolic lengths.
CompiledGraph CompileGraph(const Graph& graph, bool fuse);

// `graph` with these descriptions of its first inputs, which differ from its own only in symbolic
// lengths. INVALID_ARGUMENT if a node cannot take them.
absl::StatusOr<Graph> BindGraph(Graph graph, std::span<const TensorSpec> inputs);

}  // namespace opserve
