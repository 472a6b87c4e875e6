// Keeps the process alive when the file behind some mapped memory shrinks or finds no room.
#pragma once

#include <cstddef>
#include <span>

namespace opserve {

// While it lives, the first SIGBUS inside `pages`, on any thread, replaces all of them with private
// zeros, and the access goes on. Thread-safe.
class BusErrorGuard {
 public:
  explicit BusErrorGuard(std::span<std::byte> pages);
  BusErrorGuard(const BusErrorGuard&) = delete;
  BusErrorGuard& operator=(const BusErrorGuard&) = delete;
  ~BusErrorGuard();

  bool tripped() const;

  struct Slot;

 private:
  Slot* slot_;
};

}  // namespace opserve
