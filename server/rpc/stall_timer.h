// Times one operation by the ticks of another thread, so that starting it reads no clock.
#pragma once

#include <atomic>
#include <cstdint>

namespace opserve {

// Thread-safe. Either the operation stops in time or it expires, never both.
class StallTimer {
 public:
  void Start() { ticks_ = 0; }

  // False if it has expired.
  bool Stop() { return (ticks_.exchange(kIdle) & kExpired) == 0; }

  // True once, when the operation has lasted more than `limit` ticks.
  bool Tick(int64_t limit) {
    int64_t seen = ticks_;
    const bool expires = seen == limit;
    return seen != kIdle &&
           ticks_.compare_exchange_strong(seen, seen + 1 + (expires ? kExpired : 0)) && expires;
  }

  // How long the operation has lasted, expired or not. 0 if there is none.
  int64_t ticks() const { return ticks_ & ~(kIdle | kExpired); }

 private:
  // Flags above the count.
  static constexpr int64_t kIdle = int64_t{1} << 62;
  static constexpr int64_t kExpired = int64_t{1} << 61;

  std::atomic<int64_t> ticks_ = kIdle;
};

}  // namespace opserve
