#include "server/engine/resident_tensor.h"

#include "core/status_macros.h"

namespace opserve {

bool IsOn(const Device& device, const Buffer& buffer) {
  cl_context context = nullptr;
  return buffer.device != nullptr &&
         clGetMemObjectInfo(buffer.device, CL_MEM_CONTEXT, sizeof(cl_context), &context, nullptr) ==
             CL_SUCCESS &&
         context == device.context();
}

absl::StatusOr<Buffer> ResidentTensor::On(Device& device, Queue& queue) const {
  if (bytes_.size == 0 || (device.zero_copy() && IsOn(device, bytes_))) return bytes_;
  std::unique_lock lock(mutex_);
  if (const auto found = copies_.find(&device); found != copies_.end()) return found->second;
  lock.unlock();  // A device that hangs must not keep the tensor from the others.
  ASSIGN_OR_RETURN(Buffer copy, device.Allocate(bytes_.size));
  // Other queues may read the copy as soon as it is in the map.
  absl::Status written = queue.Write(bytes_.host_view(), copy);
  written.Update(queue.Finish().status());
  RETURN_IF_ERROR(written);
  lock.lock();
  return copies_.try_emplace(&device, std::move(copy)).first->second;
}

}  // namespace opserve
