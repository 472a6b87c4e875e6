// The devices that opserved's flags ask for: listing, choosing, tuning and testing them.
#pragma once

#include <vector>

#include "kernels/runtime/discovery.h"
#include "server/flags.h"

namespace opserve {

// With no device, it fails and says what to install.
absl::Status PrintDevices();

absl::StatusOr<std::vector<DeviceInfo>> DevicesOf(const Flags& flags);

// Gives `device` its stored tuning. A file that cannot be used costs only speed, and a warning.
void LoadTuning(const Flags& flags, DeviceInfo& device);

// Prints its progress, and stores what it finds.
absl::Status TuneDevices(const Flags& flags);

// Prints its progress, and fails if any case does.
absl::Status TestDevices(const Flags& flags);

// The limits of `flags`, with the defaults lowered to fit the container and these devices.
Limits LimitsFor(const Flags& flags, std::span<const DeviceInfo> devices);

}  // namespace opserve
