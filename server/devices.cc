#include "server/devices.h"

#include <iostream>

#include "core/status_macros.h"
#include "kernels/tuning/tuning_file.h"
#include "server/log.h"

namespace opserve {

absl::Status PrintDevices() {
  const std::vector<DeviceInfo> devices = ListDevices();
  for (const DeviceInfo& device : devices) std::cout << ToString(device) << '\n';
  return ChooseDevice(devices, "auto").status();
}

absl::StatusOr<std::vector<DeviceInfo>> DevicesOf(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<DeviceInfo> devices, ChooseDevices(ListDevices(), flags.device));
  if (flags.kernel_shape == "auto") return devices;
  for (DeviceInfo& device : devices) {
    device.traits.shape = flags.kernel_shape == "gpu" ? KernelShape::kGpu : KernelShape::kCpu;
  }
  return devices;
}

void LoadTuning(const Flags& flags, DeviceInfo& device) {
  if (flags.service.cache_dir.empty()) return;
  const std::filesystem::path path = TuningPath(flags.service.cache_dir, device);
  const absl::StatusOr<Tuning> tuning = ReadTuning(path);
  if (!tuning.ok()) {
    return Log(LogLevel::kWarning, "using the default tiles: ", tuning.status().message());
  }
  device.traits.tuning = *tuning;
  if (!tuning->empty()) Log(LogLevel::kInfo, "using the tuning in ", path.string());
}

absl::Status TuneDevices(const Flags& flags) {
  const std::filesystem::path& cache_dir = flags.service.cache_dir;
  if (cache_dir.empty()) return Invalid("--tune needs a --cache_dir to store its result in");
  ASSIGN_OR_RETURN(const std::vector<DeviceInfo> devices, DevicesOf(flags));
  for (const DeviceInfo& info : devices) {
    const std::filesystem::path path = TuningPath(cache_dir, info);
    // A folder that cannot be written should not cost the whole run first.
    if (std::error_code error; !std::filesystem::exists(path, error)) {
      RETURN_IF_ERROR(WriteTuning(path, {}));
    }
    std::cout << "Tuning device " << ToString(info) << std::endl;
    ASSIGN_OR_RETURN(const std::unique_ptr<Device> device,
                     Device::Open(info, {.cache_dir = cache_dir}));
    ASSIGN_OR_RETURN(const Tuning tuning, Tune(*device, [](const std::string& line) {
                       std::cout << line << std::endl;
                     }));
    RETURN_IF_ERROR(WriteTuning(path, tuning));
    std::cout << "Wrote " << path.string() << '\n';
  }
  return absl::OkStatus();
}

}  // namespace opserve
