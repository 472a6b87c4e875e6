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
  bool Stop() { return ticks_.exchange(kIdle) != kExpired; }

  // True once, when the operation has lasted more than `limit` ticks.
  bool Tick(int64_t limit) {
    int64_t seen = ticks_;
    const int64_t next = seen < limit ? seen + 1 : kExpired;
    return seen >= 0 && ticks_.compare_exchange_strong(seen, next) && next == kExpired;
  }

 private:
  static constexpr int64_t kIdle = -1;
  static constexpr int64_t kExpired = -2;

  std::atomic<int64_t> ticks_ = kIdle;
};

}  // namespace opserve
