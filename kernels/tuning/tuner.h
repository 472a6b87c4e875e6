// Finds the tiles and group sizes that are fastest on one device.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "kernels/runtime/device.h"

namespace opserve {

using Tuning = std::map<std::string, int>;

// Times the candidates for each setting, and gives those that clearly beat the defaults, for
// DeviceTraits::tuning. It tells `progress` one line for each setting.
absl::StatusOr<Tuning> Tune(Device& device,
                            const std::function<void(const std::string&)>& progress);

}  // namespace opserve
