#include "client/lib/block_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "opserve/errors.h"

namespace opserve::client_internal {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kHugePage = 2 << 20;

size_t RoundUp(size_t size, size_t step) { return (size + step - 1) / step * step; }

std::byte* NewMemory(size_t size) {
  const size_t alignment = size >= kHugePage ? kHugePage : kAlignment;
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, size) != 0) return nullptr;
  if (size >= kHugePage) madvise(memory, size, MADV_HUGEPAGE);  // Only a hint.
  return static_cast<std::byte*>(memory);
}

}  // namespace

void BlockPool::Free::operator()(std::byte* memory) const { std::free(memory); }

absl::StatusOr<std::shared_ptr<std::byte>> BlockPool::Allocate(size_t size) {
  if (size < kPooledFrom || size > kMaxIdleBytes) {
    std::byte* memory = NewMemory(std::max<size_t>(size, 1));
    if (memory != nullptr) return std::shared_ptr<std::byte>(memory, Free());
  } else if (Block block = Take(RoundUp(size, std::bit_floor(size) / 8)); block.memory) {
    const auto give_back = [pool = weak_from_this(), size = block.size](std::byte* memory) {
      Block used{std::unique_ptr<std::byte, Free>(memory), size};
      if (const auto alive = pool.lock()) alive->Keep(std::move(used));
    };
    return std::shared_ptr<std::byte>(block.memory.release(), give_back);
  }
  return WithReason(absl::ResourceExhaustedError(absl::StrCat("the client could not allocate ",
                                                              size, " bytes for a result")),
                    Reason::kOutOfMemory);
}

BlockPool::Block BlockPool::Take(size_t size) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(idle_, size, &Block::size);
    if (found != idle_.end()) {
      Block block = std::move(*found);
      idle_.erase(found);
      idle_bytes_ -= size;
      return block;
    }
  }
  return {std::unique_ptr<std::byte, Free>(NewMemory(size)), size};
}

void BlockPool::Keep(Block block) {
  const std::lock_guard lock(mutex_);
  idle_bytes_ += block.size;
  idle_.push_front(std::move(block));
  while (idle_bytes_ > kMaxIdleBytes) {
    idle_bytes_ -= idle_.back().size;
    idle_.pop_back();
  }
}

}  // namespace opserve::client_internal
