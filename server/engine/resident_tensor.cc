#include "server/engine/resident_tensor.h"

#include "core/status_macros.h"

namespace opserve {

absl::StatusOr<Buffer> ResidentTensor::On(Device& device, Queue& queue) const {
  if (device.zero_copy() || bytes_.size == 0) return bytes_;
  const std::lock_guard lock(mutex_);
  if (const auto found = copies_.find(&device); found != copies_.end()) return found->second;
  ASSIGN_OR_RETURN(Buffer copy, device.Allocate(bytes_.size));
  // Other queues may read the copy as soon as the lock is free.
  absl::Status written = queue.Write(bytes_.host_view(), copy);
  written.Update(queue.Finish().status());
  RETURN_IF_ERROR(written);
  return copies_[&device] = std::move(copy);
}

}  // namespace opserve
