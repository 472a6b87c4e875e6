#include "kernels/runtime/buffer_pool.h"

#include <algorithm>
#include <bit>

#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {

int64_t SizeClass(int64_t bytes) {
  constexpr int64_t kPage = 4096;
  const auto step = std::max(kPage, static_cast<int64_t>(std::bit_floor<uint64_t>(bytes) / 4));
  return (bytes + step - 1) / step * step;
}

absl::StatusOr<Buffer> BufferPool::Take(int64_t bytes) {
  if (bytes == 0) return Buffer{};
  if (bytes > max_allocation_bytes_) {
    return WithReason(
        absl::ResourceExhaustedError(absl::StrCat(
            bytes, " bytes are more than the device allocates at once, ", max_allocation_bytes_)),
        Reason::kOutOfMemory);
  }
  ASSIGN_OR_RETURN(const Buffer block,
                   TakeBlock(std::min(SizeClass(bytes), max_allocation_bytes_)));
  Buffer lent = block;
  lent.size = bytes;
  lent.owner = std::shared_ptr<const void>(
      this, [pool = shared_from_this(), block](const void*) { pool->Return(block); });
  return lent;
}

absl::StatusOr<Buffer> BufferPool::TakeBlock(int64_t capacity) {
  {
    const std::lock_guard lock(mutex_);
    for (auto size = by_size_.lower_bound(capacity);
         size != by_size_.end() && size->first <= capacity * slack_; ++size) {
      std::vector<List::iterator>& idle = size->second;
      if (idle.empty()) continue;
      Buffer block = std::move(*idle.back());  // The latest, which may still be in a cache.
      idle_.erase(idle.back());
      idle.pop_back();
      idle_bytes_ -= block.size;
      used_bytes_ += block.size;
      return block;
    }
  }
  absl::StatusOr<Buffer> block = allocate_(capacity);
  if (!block.ok()) {
    Clear();
    block = allocate_(capacity);
  }
  const std::lock_guard lock(mutex_);
  if (block.ok()) used_bytes_ += capacity;
  return block;
}

void BufferPool::Return(Buffer block) {
  List freed;
  const std::lock_guard lock(mutex_);
  const int64_t capacity = block.size;
  used_bytes_ -= capacity;
  if (capacity > max_idle_bytes_) return;
  freed = ShrinkTo(max_idle_bytes_ - capacity);
  by_size_[capacity].push_back(idle_.insert(idle_.end(), std::move(block)));
  idle_bytes_ += capacity;
}

BufferPool::List BufferPool::ShrinkTo(int64_t bytes) {
  List freed;
  while (idle_bytes_ > bytes) {
    std::vector<List::iterator>& same_size = by_size_[idle_.front().size];
    same_size.erase(same_size.begin());
    idle_bytes_ -= idle_.front().size;
    freed.splice(freed.end(), idle_, idle_.begin());
  }
  return freed;
}

void BufferPool::Clear() {
  List freed;
  const std::lock_guard lock(mutex_);
  freed = ShrinkTo(0);
}

int64_t BufferPool::used_bytes() const {
  const std::lock_guard lock(mutex_);
  return used_bytes_;
}

int64_t BufferPool::idle_bytes() const {
  const std::lock_guard lock(mutex_);
  return idle_bytes_;
}

}  // namespace opserve
