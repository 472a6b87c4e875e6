// The kinds of memory that a device can be given. Each call makes a fresh allocation.
#pragma once

#include "absl/status/statusor.h"
#include "kernels/runtime/buffer.h"
#include "kernels/runtime/opencl.h"

namespace opserve {

// Memory on the device.
absl::StatusOr<Buffer> NewDeviceMemory(const cl::Context& context, int64_t bytes);

// Memory on the device that holds a copy of `contents`.
absl::StatusOr<Buffer> NewConstantMemory(const cl::Context& context, std::span<std::byte> contents);

// Host memory that the driver has locked for fast transfers. `queue` serves only to map it.
absl::StatusOr<Buffer> NewPinnedMemory(const cl::CommandQueue& queue, int64_t bytes);

// Pinned host memory that a GPU's kernels reach across the bus. Only where SupportsRemoteMemory.
absl::StatusOr<Buffer> NewRemoteMemory(const cl::CommandQueue& queue, int64_t bytes);

// Ordinary host memory that kernels use in place. Only for a device that SupportsZeroCopy.
absl::StatusOr<Buffer> NewZeroCopyMemory(const cl::Context& context, int64_t bytes);

// A buffer over a caller's memory. `owner` is released when the driver destroys it.
absl::StatusOr<Buffer> WrapMemory(const cl::Context& context, std::span<std::byte> memory,
                                  std::shared_ptr<const void> owner);

// The host's side of `buffer`, mapped for as long as the result lives.
absl::StatusOr<Buffer> KeepMapped(const cl::CommandQueue& queue, const Buffer& buffer,
                                  cl_map_flags flags);

// Whether the device of `queue` and the host see each other's writes to wrapped memory with no
// mapping. OpenCL does not promise it, so it is tried.
bool SupportsZeroCopy(const cl::CommandQueue& queue);

// The same for the memory of NewRemoteMemory, which takes NVIDIA's cl_nv_create_buffer.
bool SupportsRemoteMemory(const cl::CommandQueue& queue);

}  // namespace opserve
