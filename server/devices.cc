#include "server/devices.h"

#include <iostream>

#include "core/status_macros.h"
#include "kernels/runtime/container.h"
#include "kernels/tuning/tuning_file.h"
#include "selftest/self_test.h"
#include "server/log.h"

namespace opserve {
namespace {

std::vector<DeviceInfo> ListAndWarn() {
  std::vector<DeviceInfo> devices = ListDevices();
  for (const std::string& reason : LeftOutDevices()) Log(LogLevel::kWarning, reason);
  return devices;
}

// The tuner and the self test print their own progress.
absl::StatusOr<std::unique_ptr<Device>> OpenQuietly(const Flags& flags, const DeviceInfo& info) {
  DeviceOptions options = DeviceOptionsOf(flags.service);
  options.on_build = nullptr;
  return Device::Open(info, options);
}

void PrintLine(const std::string& line) { std::cout << line << std::endl; }

}  // namespace

absl::Status PrintDevices() {
  const std::vector<DeviceInfo> devices = ListAndWarn();
  for (const DeviceInfo& device : devices) std::cout << ToString(device) << '\n';
  return ChooseDevice(devices, "auto").status();
}

absl::StatusOr<std::vector<DeviceInfo>> DevicesOf(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<DeviceInfo> devices, ChooseDevices(ListAndWarn(), flags.device));
  for (DeviceInfo& device : devices) {
    if (!flags.vendor_paths) device.traits = WithoutVendorPaths(std::move(device.traits));
    if (flags.kernel_shape == "auto") continue;
    device.traits.shape = flags.kernel_shape == "gpu" ? KernelShape::kGpu : KernelShape::kCpu;
  }
  return devices;
}

void LoadTuning(const Flags& flags, DeviceInfo& device) {
  if (flags.service.cache_dir.empty()) return;
  const std::filesystem::path path = TuningPath(flags.service.cache_dir, device);
  const absl::StatusOr<TuningFile> file = ReadTuning(path);
  if (!file.ok()) {
    return Log(LogLevel::kWarning, "using the default tiles: ", file.status().message());
  }
  for (const std::string& why : file->ignored) Log(LogLevel::kWarning, "ignoring ", why);
  device.traits.tuning = file->tuning;
  if (!file->tuning.empty()) Log(LogLevel::kInfo, "using the tuning in ", path.string());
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
    ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, OpenQuietly(flags, info));
    ASSIGN_OR_RETURN(const Tuning tuning, Tune(*device, PrintLine));
    RETURN_IF_ERROR(WriteTuning(path, tuning));
    std::cout << "Wrote " << path.string() << '\n';
  }
  return absl::OkStatus();
}

absl::Status TestDevices(const Flags& flags) {
  ASSIGN_OR_RETURN(std::vector<DeviceInfo> devices, DevicesOf(flags));
  int failed = 0;
  for (DeviceInfo& info : devices) {
    LoadTuning(flags, info);
    PrintLine(absl::StrCat("Testing device ", ToString(info), ", driver ", info.driver_version));
    ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, OpenQuietly(flags, info));
    const testing::SelfTestReport report = testing::SelfTest(
        *device, std::chrono::duration<double>(flags.self_test_seconds), PrintLine);
    PrintLine(absl::StrCat(report.passed, " groups of cases passed, ", report.failed, " failed, ",
                           report.unsupported, " are unsupported on this device"));
    if (report.not_reached > 0) {
      PrintLine(absl::StrCat(report.not_reached, " were not reached within --self_test_seconds=",
                             flags.self_test_seconds, "; the next run finds more programs built"));
    }
    failed += report.failed;
  }
  return failed == 0 ? absl::OkStatus() : absl::DataLossError("the self test failed");
}

Limits LimitsFor(const Flags& flags, std::span<const DeviceInfo> devices) {
  Limits limits = flags.service.limits;
  FitToMemory(MemoryLimitBytes(),
              std::ranges::min(devices, {}, &DeviceInfo::memory_bytes).memory_bytes,
              std::ranges::any_of(devices, &DeviceInfo::host_memory), flags.given_limits, limits);
  for (const LimitInfo& info : LimitTable()) {
    if (limits.*info.field == flags.service.limits.*info.field) continue;
    Log(LogLevel::kInfo, "to fit the memory, using ", FlagOf(limits, info.field));
  }
  return limits;
}

}  // namespace opserve
