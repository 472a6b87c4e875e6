// Runs a graph one node at a time, each in the rig that shows stray reads and writes.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "selftest/rig.h"

namespace opserve::testing {

// For each job, the bytes of a graph's inputs or of its outputs.
using JobTensors = std::vector<std::vector<Bytes>>;

// Gives DATA_LOSS unless each node gives a job the same bytes alone, in batches, in launches that
// are queued in parts, and among neighbours and stale memory that hold poison. A fault in the data
// of the first job is an error. The others go on with whatever that node has left.
absl::StatusOr<JobTensors> CheckNodes(Rig& rig, const Graph& graph, JobTensors inputs);

}  // namespace opserve::testing
