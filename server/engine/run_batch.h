// One batch on one queue: inputs in, each step launched once, outputs out.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/runtime/queue.h"
#include "server/engine/executable.h"
#include "server/engine/job.h"

namespace opserve {

struct BatchResult {
  std::vector<std::vector<Bytes>> outputs;  // For each job, as in JobResult.
  QueueReport report;
  std::vector<double> node_seconds;  // If its job asks for a profile.
};

struct BatchOptions {
  Slicer::Pause pause;            // It updates the jobs' `given_up`.
  bool separate_results = false;  // Give each job a copy, and not a part of the batch's buffer.
};

// The jobs are compatible, and `executable` is for their number. On every path, the queue is idle
// again when this returns.
absl::StatusOr<BatchResult> RunBatch(Device& device, Queue& queue, const Executable& executable,
                                     std::span<const std::unique_ptr<Job>> jobs,
                                     const BatchOptions& options);

}  // namespace opserve
