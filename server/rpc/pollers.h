// The threads that take events from gRPC's completion queue.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace grpc {
class CompletionQueue;
}

namespace opserve {

// gRPC hands each event to the next thread in line, whose core is asleep and whose caches are cold:
// with eight threads in line, a small call took three times as long as with one. So only as many
// poll as the load needs. One more joins when they are busy, or all held up in handlers.
class Pollers {
 public:
  // Each tag is a Call::Tag, which is run and deleted.
  Pollers(grpc::CompletionQueue& queue, int most);

  // Waits until the queue, which must have been shut down, is empty.
  ~Pollers() = default;

 private:
  void Work();

  // Waits until another poller is needed. False once the queue has ended.
  bool StandBy();

  // Handles events until this poller is needed no more (true), or the queue ends.
  bool Poll();

  // Acts on the share of its time for which this poller has worked. Tells whether it goes on.
  bool Adjust(double busy);

  grpc::CompletionQueue& queue_;
  const int most_;
  std::atomic<int> handling_ = 0;  // Pollers that are inside a handler.
  std::atomic<int64_t> handled_ = 0;

  std::mutex mutex_;  // Guards the four below.
  int active_ = 0;
  bool wanted_ = true;
  bool watched_ = false;  // One of those that stand by looks for held-up pollers.
  bool ended_ = false;
  std::condition_variable changed_;

  std::vector<std::jthread> threads_;
};

}  // namespace opserve
