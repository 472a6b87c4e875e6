// Memory that a device can use.
#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

namespace opserve {

// Device memory, pinned host memory, or on a CPU device both at once. Copies share the memory,
// which goes back to its pool with the last of them: hold one until the queue has finished with
// it. A new buffer holds stale bytes. An empty one is null.
struct Buffer {
  cl_mem device = nullptr;    // What kernels use. Null if only the host can reach it.
  std::byte* host = nullptr;  // Null if only the device can reach it.
  int64_t size = 0;
  std::shared_ptr<const void> owner = {};

  std::span<std::byte> host_view() const { return {host, static_cast<size_t>(size)}; }
};

// `size` bytes of `whole` as a buffer of their own, which keeps it alive. `offset` is a multiple of
// 4096, or of what the device needs. Parts must not overlap.
absl::StatusOr<Buffer> PartOf(const Buffer& whole, int64_t offset, int64_t size);

}  // namespace opserve
