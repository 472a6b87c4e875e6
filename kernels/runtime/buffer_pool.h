// Buffers kept for reuse, since allocating device or pinned memory costs more than most kernels.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/runtime/buffer.h"

namespace opserve {

// What a buffer of `bytes` really takes. There are four sizes to each doubling, from a page up, so
// that like requests share buffers.
int64_t SizeClass(int64_t bytes);

// Thread-safe. Own it through a shared_ptr: its buffers keep it alive.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  using Allocator = std::function<absl::StatusOr<Buffer>(int64_t bytes)>;

  // An idle buffer serves a request up to `slack` times smaller.
  BufferPool(Allocator allocate, int64_t max_idle_bytes, int64_t max_allocation_bytes, int slack)
      : allocate_(std::move(allocate)),
        max_idle_bytes_(max_idle_bytes),
        max_allocation_bytes_(max_allocation_bytes),
        slack_(slack) {}

  // A buffer of `bytes`, which comes back here with its last copy.
  absl::StatusOr<Buffer> Take(int64_t bytes);

  // Frees every idle buffer.
  void Clear();

  int64_t used_bytes() const;
  int64_t idle_bytes() const;

 private:
  using List = std::list<Buffer>;

  absl::StatusOr<Buffer> TakeBlock(int64_t capacity);
  void Return(Buffer block);

  // Removes the longest idle buffers, for the caller to free outside the lock.
  List ShrinkTo(int64_t bytes);

  const Allocator allocate_;
  const int64_t max_idle_bytes_;
  const int64_t max_allocation_bytes_;
  const int slack_;

  mutable std::mutex mutex_;  // Guards everything below.
  List idle_;                 // The longest idle first, as in each entry of `by_size_`.
  std::map<int64_t, std::vector<List::iterator>> by_size_;
  int64_t idle_bytes_ = 0;
  int64_t used_bytes_ = 0;
};

}  // namespace opserve
