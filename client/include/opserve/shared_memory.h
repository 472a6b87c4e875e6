// Memory that a caller and a server on the same host both map, so that no tensor is sent.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "opserve/tensor.h"

namespace opserve {

namespace client_internal {
class Region;
}

// A part of a region from Client::CreateSharedMemory, at first all of it. The region is
// unregistered and removed when its last part goes.
class SharedMemory {
 public:
  std::span<std::byte> bytes() const { return bytes_; }

  // Like std::string::substr, but a part that would start past the end is empty.
  SharedMemory Slice(size_t offset, size_t size = SIZE_MAX) const;

  // The name under which the region is registered, and where this part starts in it.
  const std::string& region_name() const;
  size_t offset() const;

 private:
  friend class client_internal::Region;
  SharedMemory(std::shared_ptr<client_internal::Region> region, std::span<std::byte> bytes)
      : region_(std::move(region)), bytes_(bytes) {}

  std::shared_ptr<client_internal::Region> region_;
  std::span<std::byte> bytes_;
};

// An input whose elements lie at the start of `memory`. They must not change during the call.
struct SharedTensor {
  TensorSpec spec;
  SharedMemory memory;
};

}  // namespace opserve
