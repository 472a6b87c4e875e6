#include "tests/kernels/harness.h"

#include <cstdlib>
#include <iostream>

#include "core/status_macros.h"
#include "kernels/runtime/drivers.h"
#include "tests/kernels/settings.h"

namespace opserve::testing {
namespace {

absl::StatusOr<std::unique_ptr<Device>> OpenTestDevice() {
  const Settings settings = ReadSettings();
  ConfigureDrivers(DefaultCacheDir());
  ASSIGN_OR_RETURN(DeviceInfo info, ChooseDevice(ListDevices(), settings.device));
  std::cerr << "Device " << ToString(info) << ", OPSERVE_TEST_SEED=" << settings.seed << "\n";
  return Device::Open(std::move(info), {.cache_dir = DefaultCacheDir()});
}

}  // namespace

Device& TestDevice() {
  // Never destroyed, since a driver may have unloaded by the time that static objects are.
  static const auto& device = *new auto(OpenTestDevice());
  if (!device.ok()) {
    std::cerr << device.status() << "\n";
    std::exit(EXIT_FAILURE);
  }
  return **device;
}

std::vector<KernelShape> TestShapes() {
  if (TestDevice().info().kind == "gpu" && !ReadSettings().small) return {KernelShape::kGpu};
  return {KernelShape::kCpu, KernelShape::kGpu};
}

const char* NameOf(KernelShape shape) { return shape == KernelShape::kCpu ? "cpu" : "gpu"; }

DeviceTraits TraitsFor(KernelShape shape) {
  DeviceTraits traits = TestDevice().traits();
  traits.shape = shape;
  return traits;
}

}  // namespace opserve::testing
