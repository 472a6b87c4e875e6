#include "kernels/runtime/opencl.h"

#include "absl/strings/str_cat.h"
#include "opserve/errors.h"

namespace opserve {

absl::Status ClStatus(cl_int error, absl::string_view action) {
  if (error == CL_SUCCESS) return absl::OkStatus();
  const std::string message = absl::StrCat(action, " failed with OpenCL error ", error);
  // Not in the standard: NVIDIA's answer once a kernel has faulted.
  constexpr cl_int kNvidiaFault = -9999;
  switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
      return WithReason(absl::ResourceExhaustedError(message + " (out of memory)"),
                        Reason::kOutOfMemory);
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_OUT_OF_RESOURCES:
    case CL_INVALID_COMMAND_QUEUE:
    case CL_INVALID_CONTEXT:
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
    case kNvidiaFault:
      return WithReason(absl::UnavailableError(message + " (the device failed)"),
                        Reason::kDeviceFailed);
    default:
      return absl::InternalError(message);
  }
}

}  // namespace opserve
