// Puts a stream's answers in the order of its requests. Triton's clients rely on that: the Python
// one does not even pass on the id of a request that failed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace opserve::oip {

// Thread-safe.
class AnswerOrder {
 public:
  // Calls `send` once those of all lower numbers have been called. Each number from 0 comes once.
  void InTurn(int64_t number, std::function<void()> send) {
    std::unique_lock lock(mutex_);
    waiting_.emplace(number, std::move(send));
    // While one is being sent it is not in the map, so no other thread finds the next one due.
    while (auto due = waiting_.extract(next_)) {
      lock.unlock();
      due.mapped()();
      due = {};
      lock.lock();
      ++next_;
    }
  }

 private:
  std::mutex mutex_;  // Guards all below.
  std::map<int64_t, std::function<void()>> waiting_;
  int64_t next_ = 0;
};

}  // namespace opserve::oip
