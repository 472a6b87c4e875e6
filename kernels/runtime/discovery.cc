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
#include "kernels/runtime/drivers.h"
#include "kernels/runtime/opencl.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace opserve {
namespace {

constexpr absl::string_view kCpuAdvice = "For the CPU, install PoCL: apt install pocl-opencl-icd.";
constexpr absl::string_view kGpuAdvice =
    "For a GPU, install its vendor's OpenCL driver (nvidia-opencl-icd, intel-opencl-icd, or ROCm "
    "for AMD), which puts a file in /etc/OpenCL/vendors.";

std::string Trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text.c_str()));
}

// Khronos's loader cuts its list of drivers short at the first colon, in the environment itself.
// The compiler processes would then find only the first driver.
std::vector<cl::Platform> AllPlatforms() {
  char* const drivers = std::getenv("OCL_ICD_FILENAMES");
  const std::string whole = drivers == nullptr ? "" : drivers;
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);  // With no driver installed this fails, and the list is empty.
  if (drivers != nullptr && drivers != whole) std::ranges::copy(whole, drivers);
  return platforms;
}

std::vector<std::pair<cl::Platform, cl::Device>> AllDevices() {
  std::vector<std::pair<cl::Platform, cl::Device>> all;
  for (const cl::Platform& platform : AllPlatforms()) {
    std::vector<cl::Device> devices;
    platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& device : devices) all.emplace_back(platform, device);
  }
  return all;
}

// What keeps the device from running the kernels, or null.
const char* LackOf(const cl::Device& device) {
  const std::string language = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  if (!device.getInfo<CL_DEVICE_AVAILABLE>()) return "is not available";
  if (!device.getInfo<CL_DEVICE_COMPILER_AVAILABLE>()) return "has no compiler";
  if (!device.getInfo<CL_DEVICE_ENDIAN_LITTLE>()) return "is big-endian";
  if (absl::StartsWith(language, "OpenCL C 1.0") || absl::StartsWith(language, "OpenCL C 1.1")) {
    return "lacks OpenCL C 1.2";
  }
  // The full profile always has these. The embedded one may leave them out.
  if (device.getInfo<CL_DEVICE_PROFILE>() == "EMBEDDED_PROFILE") {
    const cl_device_fp_config floats = device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
    if (!absl::StrContains(device.getInfo<CL_DEVICE_EXTENSIONS>(), "cles_khr_int64")) {
      return "lacks 64-bit integers";
    }
    if ((floats & CL_FP_ROUND_TO_NEAREST) == 0) return "cannot round floats to nearest";
    if ((floats & CL_FP_INF_NAN) == 0) return "lacks infinities and NaN";
  }
  return nullptr;
}

// 0 if it has none.
int MajorVersion(const std::string& version) {
  int major = 0;
  return absl::SimpleAtoi(version.substr(0, version.find('.')), &major) ? major : 0;
}

DotProducts DotProductsOfHost([[maybe_unused]] int pocl_version) {
#ifdef __x86_64__
  // These compilers crash on inline assembly, and only that reaches VNNI.
  if (pocl_version >= 4 && pocl_version <= 6) return {.x86 = true};
  // A leaf that the CPU lacks leaves its registers at 0.
  std::array<unsigned, 4> first{}, second{};
  __get_cpuid_count(7, 0, first.data(), &first[1], &first[2], &first[3]);
  __get_cpuid_count(7, 1, second.data(), &second[1], &second[2], &second[3]);
  return {.x86 = true,
          .assembly = true,
          .avx512_vnni = (first[2] & bit_AVX512VNNI) != 0,
          .avx_vnni = (second[0] & bit_AVXVNNI) != 0};
#else
  return {};
#endif
}

DeviceInfo Describe(const cl::Platform& platform, const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  const cl_device_fp_config floats = device.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>();
  DeviceInfo info;
  info.name = Trimmed(device.getInfo<CL_DEVICE_NAME>());
  info.platform = Trimmed(platform.getInfo<CL_PLATFORM_NAME>());
  info.platform_version = Trimmed(platform.getInfo<CL_PLATFORM_VERSION>());
  info.driver_version = Trimmed(device.getInfo<CL_DRIVER_VERSION>());
  info.kind = (type & CL_DEVICE_TYPE_CPU) ? "cpu" : (type & CL_DEVICE_TYPE_GPU) ? "gpu" : "other";
  info.memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>());
  info.max_allocation_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>());
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  info.host_memory = unified == CL_TRUE || info.kind == "cpu";
  info.id = device();
  info.traits = {
      .compute_units = static_cast<int>(device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()),
      .max_group_size =
          static_cast<int>(std::min(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                                    device.getInfo<CL_DEVICE_MAX_WORK_ITEM_SIZES>()[0])),
      .local_memory_bytes = static_cast<int64_t>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .float_lanes = device.getInfo<CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT>() >= 16 ? 16 : 8,
      .f64 = absl::StrContains(extensions, "cl_khr_fp64"),
      .exact_divide = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0,
      .fast_fma = (floats & CL_FP_FMA) != 0,
      .subnormals = (floats & CL_FP_DENORM) != 0,
  };
  // The GPU's kernels need groups of 64 and 32 KiB of local memory. The CPU's need neither.
  if (info.kind == "cpu" || info.traits.max_group_size < 64 ||
      info.traits.local_memory_bytes < 32 << 10) {
    info.traits.shape = KernelShape::kCpu;
  }
  if (info.kind == "cpu" && info.platform == kPoclPlatform) {
    info.traits.dot_products = DotProductsOfHost(MajorVersion(info.driver_version));
  }
  info.traits.dot_products.khr = absl::StrContains(extensions, "cl_khr_integer_dot_product");
  if (absl::StrContains(extensions, "cl_nv_device_attribute_query")) {
    cl_uint major = 0;
    device.getInfo(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major);
    // Drivers before 525 run a GPU of capability 9, but do not know its new instructions.
    const bool current = MajorVersion(info.driver_version) >= 525;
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

std::vector<DeviceInfo> ListDevices() {
  std::vector<DeviceInfo> usable;
  for (const auto& [platform, device] : AllDevices()) {
    if (LackOf(device) != nullptr) continue;
    usable.push_back(Describe(platform, device));
    usable.back().index = static_cast<int>(usable.size()) - 1;
  }
  return usable;
}

std::vector<std::string> LeftOutDevices() {
  std::vector<std::string> reasons = DriverErrors();
  for (const auto& [platform, device] : AllDevices()) {
    if (const char* const lack = LackOf(device)) {
      reasons.push_back(absl::StrCat("the device ", Trimmed(device.getInfo<CL_DEVICE_NAME>()),
                                     " is left out, since it ", lack));
    }
  }
  return reasons;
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
