#include "server/engine/resident_tensor.h"

#include "core/status_macros.h"

namespace opserve {

absl::StatusOr<Buffer> ResidentTensor::On(Device& device, Queue& queue) const {
  if (UsableOn(device)) return bytes_;
  std::unique_lock lock(mutex_);
  if (const auto found = copies_.find(&device); found != copies_.end()) return found->second;
  lock.unlock();  // A device that hangs must not keep the tensor from the others.
  ASSIGN_OR_RETURN(Buffer copy, CopyTo(device, queue));
  lock.lock();
  return copies_.try_emplace(&device, std::move(copy)).first->second;
}

absl::StatusOr<Buffer> ResidentTensor::CopyTo(Device& device, Queue& queue) const {
  if (UsableOn(device)) return bytes_;
  ASSIGN_OR_RETURN(Buffer copy, device.Allocate(bytes_.size));
  // Other queues may read the copy as soon as this returns.
  absl::Status written = queue.Write(bytes_.host_view(), copy);
  written.Update(queue.Finish().status());
  RETURN_IF_ERROR(written);
  return copy;
}

bool ResidentTensor::UsableOn(const Device& device) const {
  return bytes_.size == 0 || (device.zero_copy() && device.Owns(bytes_));
}

}  // namespace opserve
