// Memory for results.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"

namespace opserve::client_internal {

// Gives uninitialised memory, aligned to 64 bytes. Faulting in fresh pages takes longer than the
// copy into them, so large blocks come back here for reuse. Thread-safe. Blocks may outlive it.
class BlockPool : public std::enable_shared_from_this<BlockPool> {
 public:
  static constexpr size_t kPooledFrom = 128 << 10;
  static constexpr size_t kMaxIdleBytes = 256 << 20;

  absl::StatusOr<std::shared_ptr<std::byte>> Allocate(size_t size);

 private:
  struct Free {
    void operator()(std::byte* memory) const;
  };
  struct Block {
    std::unique_ptr<std::byte, Free> memory;
    size_t size = 0;
  };

  Block Take(size_t size);
  void Keep(Block block);

  std::mutex mutex_;        // Guards what follows.
  std::deque<Block> idle_;  // The latest first.
  size_t idle_bytes_ = 0;
};

}  // namespace opserve::client_internal
