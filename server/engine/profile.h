// Sets the time of each step of a job beside what the device could do at best.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "kernels/peaks/peaks.h"
#include "opserve/profile.h"
#include "server/engine/executable.h"

namespace opserve {

// Thread-safe.
class Profiler {
 public:
  // The first call that succeeds takes a second or two.
  absl::Status MeasureDevice(Device& device, const Limits& limits);
  bool measured() const;

  // After MeasureDevice. `seconds` has a time for each node, and `named` is the job's own graph.
  std::vector<StepProfile> StepsOf(const Executable& executable, const Graph& named,
                                   std::span<const double> seconds) const;

 private:
  mutable std::mutex mutex_;  // Guards peaks_.
  std::optional<Peaks> peaks_;
};

}  // namespace opserve
