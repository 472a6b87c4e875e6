// Making a program in this process.
#pragma once

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "kernels/runtime/opencl.h"

namespace opserve {

// A program to build, and how all its kernels are launched.
struct BuildOrder {
  std::string source;
  std::string options;
  size_t group_size = 1;
  size_t params_bytes = 0;
};

// Compiles, and launches each kernel once with no work, since some drivers generate code only then.
// Gives the driver's binary, which is empty if it has none. `context` has one device.
absl::StatusOr<std::string> CompileAndTry(const cl::Context& context, const BuildOrder& order);

// The program of a `binary` from CompileAndTry. An empty one is compiled again.
absl::StatusOr<cl::Program> LoadProgram(const cl::Context& context, const BuildOrder& order,
                                        const std::string& binary);

}  // namespace opserve
