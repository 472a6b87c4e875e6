// How many cores a container may keep busy.
#pragma once

#include <optional>

namespace opserve {

// The tightest CPU quota on this process's control groups, of version 1 or 2, in cores rounded up.
// Nothing unless it is less than the cores that the process may run on. More busy threads than this
// use the quota up early in each period, and then all of them stall for the rest of it.
std::optional<int> CpuQuota();

}  // namespace opserve
