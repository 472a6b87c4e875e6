// OpenCL's C++ bindings, and its errors as statuses. For the runtime's own sources.
#pragma once

#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include "absl/status/status.h"

namespace opserve {

// OK for CL_SUCCESS. Otherwise says that `action` failed, with the code and reason that fit.
absl::Status ClStatus(cl_int error, absl::string_view action);

// A built program.
class Program : public cl::Program {
 public:
  explicit Program(cl::Program program) : cl::Program(std::move(program)) {}
};

}  // namespace opserve
