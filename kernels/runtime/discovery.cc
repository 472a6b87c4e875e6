#include "kernels/runtime/discovery.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "kernels/runtime/cpu_quota.h"
#include "kernels/runtime/opencl.h"

namespace opserve {
namespace {

constexpr absl::string_view kCpuAdvice = "For the CPU, install PoCL: apt install pocl-opencl-icd.";
constexpr absl::string_view kGpuAdvice =
    "For a GPU, install its vendor's OpenCL driver (nvidia-opencl-icd, intel-opencl-icd, or ROCm "
    "for AMD), which puts a file in /etc/OpenCL/vendors.";

std::string Trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text.c_str()));
}

bool IsUsable(const cl::Device& device) {
  const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  return device.getInfo<CL_DEVICE_AVAILABLE>() && device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>() &&
         device.getInfo<CL_DEVICE_ENDIAN_LITTLE>() &&
         device.getInfo<CL_DEVICE_ADDRESS_BITS>() >= 32 &&
         !absl::StartsWith(language, "OpenCL C 1.0") && !absl::StartsWith(language, "OpenCL C 1.1");
}

DeviceInfo Describe(const cl::Platform& platform, const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  DeviceInfo info;
  info.name = Trimmed(device.getInfo<CL_DEVICE_NAME>());
  info.platform = Trimmed(platform.getInfo<CL_PLATFORM_NAME>());
  info.platform_version = Trimmed(platform.getInfo<CL_PLATFORM_VERSION>());
  info.driver_version = Trimmed(device.getInfo<CL_DRIVER_VERSION>());
  info.kind = (type & CL_DEVICE_TYPE_CPU) ? "cpu" : (type & CL_DEVICE_TYPE_GPU) ? "gpu" : "other";
  info.memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  info.max_allocation_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  info.id = device();
  info.traits = {

      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .max_group_size =
          static_cast<int>(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                    device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()[0])),
      .local_memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .f64 = absl::StrContains(extensions, "cl_khr_fp64"),
      .exact_divide =
          (device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
  };
  // The GPU's kernels need groups of 64 and 32 KiB of local memory. The CPU's need neither.
  if (info.kind == "cpu" || info.traits.max_group_size < 64 ||
      info.traits.local_memory_bytes < 32 << 10) {
    info.traits.shape = KernelShape::kCpu;
  }
  if (absl::StrContains(extensions, "cl_nv_device_attribute_query")) {
    cl_uint major = 0;
    device.getInfo(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major);
    // Drivers before 525 run a GPU of capability 9, but do not know its new instructions.
    int driver = 0;
    const bool current =
        absl::SimpleAtoi(info.driver_version.substr(0, info.driver_version.find('.')), &driver) &&
        driver >= 525;
    info.traits.nvidia = static_cast<int>(current ? major : std::min(major, 8U));
    info.traits.byte_products = major >= 7;
  }
  return info;
}

std::string Listing(std::span<const DeviceInfo> devices) {
  return absl::StrJoin(devices, "; ",
                       [](std::string* out, const DeviceInfo& info) { *out += ToString(info); });
}

}  // namespace

std::string ToString(const DeviceInfo& device) {
  return absl::StrCat(device.index, ": ", device.name, " (", device.kind, ", ", device.platform,
                      ")");
}

std::filesystem::path DefaultCacheDir() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/') {
    return std::filesystem::path(cache) / "opserve";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') {
    return std::filesystem::path(home) / ".cache" / "opserve";
  }
  return {};
}

void ConfigureDrivers(const std::filesystem::path& cache_dir) {
  if (!cache_dir.empty()) setenv("POCL_CACHE_DIR", (cache_dir / "pocl").c_str(), /*replace=*/0);
  // Otherwise PoCL compiles each kernel again at its first launch, and stalls every queue
  // meanwhile.
  setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", /*replace=*/0);
  // PoCL counts the cores that it may run on, and takes no notice of a quota.
  if (const std::optional<int> quota = CpuQuota()) {
    setenv("POCL_MAX_PTHREAD_COUNT", std::to_string(*quota).c_str(), /*replace=*/0);
  }
}

std::vector<DeviceInfo> ListDevices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);  // With no driver installed this fails, and the list is empty.
  std::vector<DeviceInfo> usable;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) {
      if (!IsUsable(device)) continue;
      usable.push_back(Describe(platform, device));
      usable.back().index = static_cast<int>(usable.size()) - 1;
    }
  }
  return usable;
}

absl::StatusOr<DeviceInfo> ChooseDevice(std::span<const DeviceInfo> devices,
                                        absl::string_view choice) {
  int index = 0;
  const bool by_index = absl::SimpleAtoi(choice, &index);
  if (!by_index && choice != "auto" && choice != "gpu" && choice != "cpu") {
    return Invalid("the device is \"", Printable(choice),
                   "\", but must be auto, gpu, cpu or an index");
  }
  if (devices.empty()) {
    return absl::NotFoundError(
        absl::StrCat("no usable OpenCL device. ", kCpuAdvice, " ", kGpuAdvice));
  }
  const absl::string_view kind = choice == "auto" ? "gpu" : choice;
  const auto found = std::find_if(devices.begin(), devices.end(), [&](const DeviceInfo& info) {
    return by_index ? info.index == index : info.kind == kind;
  });
  if (found != devices.end()) return *found;
  if (choice == "auto") return devices.front();
  const absl::string_view advice = by_index ? "" : kind == "gpu" ? kGpuAdvice : kCpuAdvice;
  return absl::NotFoundError(absl::StrCat("no OpenCL device matches \"", choice, "\" among ",
                                          Listing(devices), by_index ? "" : ". ", advice));
}

absl::StatusOr<std::vector<DeviceInfo>> ChooseDevices(std::span<const DeviceInfo> devices,
                                                      absl::string_view choices) {
  std::vector<DeviceInfo> chosen;
  if (choices == "all") {
    ASSIGN_OR_RETURN(const DeviceInfo best, ChooseDevice(devices, "auto"));
    std::ranges::copy_if(devices, std::back_inserter(chosen),
                         [&](const DeviceInfo& device) { return device.kind == best.kind; });
    return chosen;
  }
  for (const absl::string_view choice : absl::StrSplit(choices, ',')) {
    ASSIGN_OR_RETURN(DeviceInfo device, ChooseDevice(devices, absl::StripAsciiWhitespace(choice)));
    if (std::ranges::count(chosen, device.index, &DeviceInfo::index) > 0) {
      return Invalid("the device ", ToString(device), " is chosen twice");
    }
    chosen.push_back(std::move(device));
  }
  return chosen;
}

}  // namespace opserve
