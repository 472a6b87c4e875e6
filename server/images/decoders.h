// The threads that decode images, so that neither a device nor a front end waits for that.
#pragma once

#include <condition_variable>
#include <coroutine>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

namespace opserve {

// Thread-safe. There is a thread for each core, from the first image on. Callers take turns.
class Decoders {
 public:
  // A coroutine that awaits it goes on on one of the threads, until it next waits.
  struct Turn : std::suspend_always {
    void await_suspend(
        std::coroutine_handle<> work) const {  // NOLINT(readability-identifier-naming)
      decoders.Add(caller, work);
    }

    Decoders& decoders;
    size_t caller;
  };

  Turn TurnOf(size_t caller) { return {{}, *this, caller}; }

 private:
  void Add(size_t caller, std::coroutine_handle<> work);
  void Work(const std::stop_token& stop);

  std::mutex mutex_;  // Guards all below.
  std::condition_variable_any added_;
  std::map<size_t, std::deque<std::coroutine_handle<>>> waiting_;  // By caller.
  std::deque<size_t> turns_;                                       // Each of those callers once.
  std::vector<std::jthread> threads_;
};

}  // namespace opserve
