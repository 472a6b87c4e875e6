#include "kernels/runtime/build.h"

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "core/status_macros.h"
#include "kernels/runtime/drivers.h"
#include "kernels/runtime/group_limits.h"

namespace opserve {
namespace {

// No driver refuses a group this small for its size.
constexpr size_t kSmallGroup = 16;

cl::Device DeviceOf(const cl::Context& context) { return context.getInfo<CL_CONTEXT_DEVICES>()[0]; }

absl::StatusOr<cl::Program> FromBinary(const cl::Context& context, const BuildOrder& order,
                                       const std::string& binary) {
  cl_int error = CL_SUCCESS;
  const cl::Program::Binaries binaries(1, {binary.begin(), binary.end()});
  cl::Program program(context, {DeviceOf(context)}, binaries, nullptr, &error);
  if (error == CL_SUCCESS) error = program.build(order.options.c_str());
  RETURN_IF_ERROR(ClStatus(error, "loading a program"));
  return program;
}

// NVIDIA's OpenCL compiles for no target that has the instructions of one generation alone, but it
// loads such code. Its binary is assembly, in which a source has left them as marked comments.
constexpr absl::string_view kOnlyCapability9 = "//sm_90a ";

absl::StatusOr<cl::Program> ForCapability9(const cl::Context& context, const BuildOrder& order,
                                           const cl::Program& program) {
  const std::vector<unsigned char> assembly = program.getInfo<CL_PROGRAM_BINARIES>().at(0);
  absl::StatusOr<cl::Program> loaded = FromBinary(
      context, order,
      absl::StrReplaceAll(std::string(assembly.begin(), assembly.end()),
                          {{kOnlyCapability9, ""}, {".target sm_90", ".target sm_90a"}}));
  if (!absl::IsInternal(loaded.status())) return loaded;
  return absl::InternalError(absl::StrCat("the driver refuses the instructions of sm_90a (",
                                          loaded.status().message(),
                                          "); --vendor_paths=false does without them"));
}

absl::StatusOr<cl::Program> FromSource(const cl::Context& context, const BuildOrder& order) {
  cl_int error = CL_SUCCESS;
  cl::Program program(context, order.source, /*build=*/false, &error);
  if (error == CL_SUCCESS) error = program.build(order.options.c_str());
  if (error == CL_BUILD_PROGRAM_FAILURE) {
    constexpr size_t kMaxLog = 2000;  // A status message travels in a header of 8 KiB at most.
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(DeviceOf(context));
    return absl::InternalError(absl::StrCat("the build failed: ", log.substr(0, kMaxLog)));
  }
  RETURN_IF_ERROR(ClStatus(error, "building a program"));
  if (!absl::StrContains(order.source, kOnlyCapability9)) return program;
  return ForCapability9(context, order, program);
}

// Fails unless each allows the order's groups. One with many registers allows fewer items than its
// device does.
absl::StatusOr<std::vector<cl::Kernel>> KernelsOf(cl::Program& program, const cl::Device& device,
                                                  const BuildOrder& order) {
  std::vector<cl::Kernel> kernels;
  RETURN_IF_ERROR(ClStatus(program.createKernels(&kernels), "creating the kernels"));
  for (const cl::Kernel& kernel : kernels) {
    cl_int error = CL_SUCCESS;
    const size_t most = kernel.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device, &error);
    RETURN_IF_ERROR(ClStatus(error, "asking for a kernel's work-group limit"));
    if (order.group_size > std::max<size_t>(most, 1)) return GroupTooLarge(order.group_size);
  }
  return kernels;
}

absl::Status LaunchWithNoWork(const cl::CommandQueue& queue, cl::Kernel& kernel,
                              const BuildOrder& order) {
  const std::string action = "the first launch of " + kernel.getInfo<CL_KERNEL_FUNCTION_NAME>();
  const cl_uint buffers = kernel.getInfo<CL_KERNEL_NUM_ARGS>() - 2;
  for (cl_uint i = 0; i < buffers; ++i) {
    RETURN_IF_ERROR(ClStatus(kernel.setArg(i, cl::Buffer()), action));
  }
  const std::vector<std::byte> zeros(order.params_bytes);
  RETURN_IF_ERROR(ClStatus(kernel.setArg(buffers, zeros.size(), zeros.data()), action));
  RETURN_IF_ERROR(ClStatus(kernel.setArg(buffers + 1, cl_long{0}), action));
  const cl::NDRange group(order.group_size);
  const cl_int error = queue.enqueueNDRangeKernel(kernel, cl::NullRange, group, group);
  // Some drivers refuse a group that the kernel's own limit allows.
  if ((error == CL_INVALID_WORK_GROUP_SIZE && order.group_size > 1) ||
      (error == CL_OUT_OF_RESOURCES && order.group_size > kSmallGroup)) {
    return GroupTooLarge(order.group_size);
  }
  return ClStatus(error == CL_SUCCESS ? queue.finish() : error, action);
}

}  // namespace

absl::StatusOr<std::string> CompileAndTry(const cl::Context& context, const BuildOrder& order) {
  RestoreDriverFolder();
  ASSIGN_OR_RETURN(cl::Program program, FromSource(context, order));
  ASSIGN_OR_RETURN(std::vector<cl::Kernel> kernels, KernelsOf(program, DeviceOf(context), order));
  // Asking for the binary makes PoCL generate the machine code of every kernel.
  const cl::Program::Binaries binaries = program.getInfo<CL_PROGRAM_BINARIES>();
  cl_int error = CL_SUCCESS;
  const cl::CommandQueue queue(context, DeviceOf(context), 0, &error);
  RETURN_IF_ERROR(ClStatus(error, "creating a queue"));
  for (cl::Kernel& kernel : kernels) RETURN_IF_ERROR(LaunchWithNoWork(queue, kernel, order));
  return binaries.size() == 1 ? std::string(binaries[0].begin(), binaries[0].end()) : "";
}

absl::StatusOr<cl::Program> LoadProgram(const cl::Context& context, const BuildOrder& order,
                                        const std::string& binary) {
  RestoreDriverFolder();
  ASSIGN_OR_RETURN(cl::Program program, binary.empty() ? FromSource(context, order)
                                                       : FromBinary(context, order, binary));
  RETURN_IF_ERROR(KernelsOf(program, DeviceOf(context), order).status());
  return program;
}

}  // namespace opserve
