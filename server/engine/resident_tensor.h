// Tensors that stay on a device between calls: stored tensors and the weights of models.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "kernels/runtime/queue.h"
#include "opserve/tensor_spec.h"

namespace opserve {

// Thread-safe and immutable. It keeps its bytes on the host, and follows its jobs to any device.
class ResidentTensor {
 public:
  // `bytes` come from AllocateHost of any device.
  ResidentTensor(TensorSpec spec, Buffer bytes)
      : spec_(std::move(spec)), bytes_(std::move(bytes)) {}

  const TensorSpec& spec() const { return spec_; }

  // The copy on `device`. The first call makes it through `queue`, and waits for it.
  absl::StatusOr<Buffer> On(Device& device, Queue& queue) const;

  // Like On, but the copy lasts only as long as the result.
  absl::StatusOr<Buffer> CopyTo(Device& device, Queue& queue) const;

 private:
  bool UsableOn(const Device& device) const;

  const TensorSpec spec_;
  const Buffer bytes_;
  mutable std::mutex mutex_;  // Guards copies_.
  mutable std::map<const Device*, Buffer> copies_;
};

}  // namespace opserve
