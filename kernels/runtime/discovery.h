// Finding and choosing OpenCL devices.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device_traits.h"

namespace opserve {

inline constexpr char kPoclPlatform[] = "Portable Computing Language";

struct DeviceInfo {
  int index = 0;  // Among the usable devices of all platforms.
  std::string name;
  std::string platform;
  std::string platform_version;
  std::string driver_version;
  std::string kind;  // "gpu", "cpu" or "other".
  int64_t memory_bytes = 0;
  bool host_memory = false;  // Its memory is the host's, as on a CPU or an integrated GPU.
  int64_t max_allocation_bytes = 0;
  DeviceTraits traits;
  cl_device_id id = nullptr;
};

// "1: NVIDIA H200 (gpu, NVIDIA CUDA)"
std::string ToString(const DeviceInfo& device);

// The devices of every platform that can build and run OpenCL C 1.2.
std::vector<DeviceInfo> ListDevices();

// Why each other driver and device that is installed is not in that list.
std::vector<std::string> LeftOutDevices();

// The device that `choice` names: "auto" (a GPU if there is one), "gpu", "cpu" or an index.
// If there is none, the error says what to install.
absl::StatusOr<DeviceInfo> ChooseDevice(std::span<const DeviceInfo> devices,
                                        absl::string_view choice);

// The same for "all" (every GPU, or every CPU device if there is none), or for choices with commas
// between them.
absl::StatusOr<std::vector<DeviceInfo>> ChooseDevices(std::span<const DeviceInfo> devices,
                                                      absl::string_view choices);

}  // namespace opserve
