// Preloaded into a server, this makes chosen OpenCL calls fail or hang.
//
// $OPSERVE_FAULTS names a folder. Each line of its file `rules`, which is read at every call, is
//   CALL DEVICE LEAST_SIZE ERROR
// A device is counted by its context, from 0, and -1 is any. An error of 0 makes the call wait
// until the rule is gone, and 1 crashes the process. The file `calls` gets a line
// "CALL DEVICE SIZE" for each call, before it waits.
//
// In the server's compiler process, every call but "build" has "child_" before its name.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <numeric>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

thread_local size_t reads = 0;  // Since the last clFinish.

// Contexts are numbered as they are first seen.
int NumberOf(cl_context context) {
  static std::mutex mutex;  // Guards contexts.
  static std::vector<cl_context> contexts;
  const std::lock_guard lock(mutex);
  if (std::ranges::count(contexts, context) == 0) contexts.push_back(context);
  return static_cast<int>(std::ranges::find(contexts, context) - contexts.begin());
}

int NumberOf(cl_command_queue queue) {
  cl_context context = nullptr;
  REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr);
  return NumberOf(context);
}

std::optional<cl_int> FindRule(const std::string& folder, const std::string& call, int device,
                               size_t size) {
  std::ifstream rules(folder + "/rules");
  std::string name;
  int only = 0;
  size_t least = 0;
  cl_int error = 0;
  while (rules >> name >> only >> least >> error) {
    if (name == call && (only < 0 || only == device) && size >= least) return error;
  }
  return std::nullopt;
}

bool InCompilerProcess() {
  std::string words;
  std::getline(std::ifstream("/proc/self/cmdline"), words);
  return words.find("--internal_compiler") != std::string::npos;
}

cl_int Fault(const std::string& name, int device, size_t size = 0) {
  constexpr cl_int kCrash = 1;
  static const bool kChild = InCompilerProcess();
  const char* const folder = std::getenv("OPSERVE_FAULTS");
  if (folder == nullptr) return CL_SUCCESS;
  const std::string call = kChild && name != "build" ? "child_" + name : name;
  std::optional<cl_int> error = FindRule(folder, call, device, size);
  std::ofstream(std::string(folder) + "/calls", std::ios::app)
      << call << ' ' << device << ' ' << size << '\n';
  for (; error == 0; error = FindRule(folder, call, device, size)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  if (error == kCrash) std::abort();
  return error.value_or(CL_SUCCESS);
}

// The first read after a clFinish is a "read", and each other one a "later_read".
cl_int ReadFault(cl_command_queue queue, size_t size) {
  return Fault(reads++ == 0 ? "read" : "later_read", NumberOf(queue), size);
}

}  // namespace

// The names are those of the functions that these replace.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void* host,
                      cl_int* error) {
  const cl_int fault = Fault("allocate", NumberOf(context), size);
  if (fault == CL_SUCCESS) return REAL(clCreateBuffer)(context, flags, size, host, error);
  if (error != nullptr) *error = fault;
  return nullptr;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  if (const cl_int fault = Fault("build", -1)) return fault;
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t* offset, const size_t* items, const size_t* group,
                              cl_uint count, const cl_event* after, cl_event* event) {
  const size_t all = std::reduce(items, items + rank, size_t{1}, std::multiplies());
  if (const cl_int fault = Fault("launch", NumberOf(queue), all)) return fault;
  if (const cl_int fault = Fault("group", NumberOf(queue), *group)) return fault;
  if (const cl_int fault = Fault("width", NumberOf(queue), *items / *group)) return fault;
  if (Fault("skip_launch", -1)) return CL_SUCCESS;  // Like a kernel that is compiled to nothing.
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, items, group, count, after,
                                      event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* from, cl_uint count, const cl_event* after,
                            cl_event* event) {
  if (const cl_int fault = Fault("write", NumberOf(queue), size)) return fault;
  return REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, from, count, after,
                                    event);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                const size_t* origin, const size_t* host_origin, const size_t* size,
                                size_t pitch, size_t slice, size_t host_pitch, size_t host_slice,
                                const void* from, cl_uint count, const cl_event* after,
                                cl_event* event) {
  if (const cl_int fault = Fault("write", NumberOf(queue), size[0] * size[1])) return fault;
  return REAL(clEnqueueWriteBufferRect)(queue, buffer, blocking, origin, host_origin, size, pitch,
                                        slice, host_pitch, host_slice, from, count, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* to, cl_uint count, const cl_event* after,
                           cl_event* event) {
  if (const cl_int fault = ReadFault(queue, size)) return fault;
  return REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, to, count, after, event);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               const size_t* origin, const size_t* host_origin, const size_t* size,
                               size_t pitch, size_t slice, size_t host_pitch, size_t host_slice,
                               void* to, cl_uint count, const cl_event* after, cl_event* event) {
  if (const cl_int fault = ReadFault(queue, size[0] * size[1])) return fault;
  return REAL(clEnqueueReadBufferRect)(queue, buffer, blocking, origin, host_origin, size, pitch,
                                       slice, host_pitch, host_slice, to, count, after, event);
}

// The rule "kernel_limit" halves every kernel's work-group limit until it is under the rule's size.
cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t size, void* value,
                                size_t* given) {
  const cl_int error = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, given);
  if (error == CL_SUCCESS && name == CL_KERNEL_WORK_GROUP_SIZE && value != nullptr) {
    for (size_t& most = *static_cast<size_t*>(value); Fault("kernel_limit", -1, most);) most /= 2;
  }
  return error;
}

// With any error, the rule "flush" takes away subnormal numbers, and "embedded" gives that profile.
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* given) {
  if (name == CL_DEVICE_PROFILE && Fault("embedded", -1)) {
    constexpr char kProfile[] = "EMBEDDED_PROFILE";
    if (value != nullptr) std::memcpy(value, kProfile, std::min(size, sizeof kProfile));
    if (given != nullptr) *given = sizeof kProfile;
    return CL_SUCCESS;
  }
  const cl_int error = REAL(clGetDeviceInfo)(device, name, size, value, given);
  if (error == CL_SUCCESS && name == CL_DEVICE_SINGLE_FP_CONFIG && value != nullptr &&
      Fault("flush", -1)) {
    *static_cast<cl_device_fp_config*>(value) &= ~cl_device_fp_config{CL_FP_DENORM};
  }
  return error;
}

// The size of a "finish" is the number of reads that it waits for.
cl_int clFinish(cl_command_queue queue) {
  const cl_int finished = REAL(clFinish)(queue);
  const cl_int fault = Fault("finish", NumberOf(queue), std::exchange(reads, 0));
  return fault != CL_SUCCESS ? fault : finished;
}

// The rule "execute" makes a command seem to have ended abnormally.
cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void* value, size_t* given) {
  const cl_int error = REAL(clGetEventInfo)(event, name, size, value, given);
  if (error == CL_SUCCESS && name == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr &&
      *static_cast<cl_int*>(value) == CL_COMPLETE) {
    *static_cast<cl_int*>(value) = Fault("execute", -1);
  }
  return error;
}

// Not OpenCL, but the last step of writing a program to the disk cache.
int rename(const char* from, const char* to) noexcept {
  if (std::strstr(from, "/staged-") != nullptr) Fault("publish", -1);
  return REAL(rename)(from, to);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
