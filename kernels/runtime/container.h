// How many cores and how much memory a container may use, by control groups of version 1 or 2.
#pragma once

#include <cstdint>
#include <optional>

namespace opserve {

// The tightest CPU quota on this process, in cores rounded up. Nothing unless it is less than the
// cores that the process may run on. More busy threads than this use the quota up early in each
// period, and then all of them stall for the rest of it.
std::optional<int> CpuQuota();

// The tightest memory limit on this process, or the host's memory if that is less.
int64_t MemoryLimitBytes();

}  // namespace opserve
