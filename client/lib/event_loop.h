// Completion queues that resume coroutines. gRPC's callback API is not used, since its threads
// sleep for 100 ms after an idle second.
#pragma once

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include "core/task.h"

namespace opserve::client_internal {

using Clock = std::chrono::steady_clock;

// The tag of a gRPC operation: the coroutine that waits for it.
struct Event {
  std::atomic<void*> coroutine = nullptr;  // Atomic, since gRPC's own ordering is hidden from TSan.
  bool ok = false;
};

// `co_await Completion([&](void* tag) { rpc->Read(&message, tag); })` gives the operation's `ok`.
template <class Start>
class Completion : public std::suspend_always {
 public:
  explicit Completion(Start start) : start_(start) {}

  // NOLINTBEGIN(readability-identifier-naming)
  void await_suspend(std::coroutine_handle<> coroutine) {
    const Start start = start_;  // Another thread may free this object before `start` returns.
    event_.coroutine.store(coroutine.address(), std::memory_order_release);
    start(&event_);
  }
  bool await_resume() const { return event_.ok; }
  // NOLINTEND(readability-identifier-naming)

 private:
  Start start_;
  Event event_;
};

class EventLoop {
 public:
  ~EventLoop();

  grpc::CompletionQueue* queue() { return &queue_; }

  // Waits for an operation and resumes its coroutine. False once the queue is shut down and empty.
  bool RunOne();

  // Runs `task` to its end on this thread.
  template <class T>
  T Run(Task<T> task) {
    std::optional<T> result;
    Capture(std::move(task), result);
    while (!result) RunOne();
    return *std::move(result);
  }

  // Continues on the loop's thread after `pause`.
  Task<bool> Sleep(Clock::duration pause);

 private:
  template <class T>
  static Detached Capture(Task<T> task, std::optional<T>& result) {
    result.emplace(co_await task);
  }

  grpc::CompletionQueue queue_;
};

// The loop of a client's asynchronous calls and streams. Its thread starts with the first.
class Background {
 public:
  // Held by each coroutine on the loop. It keeps Close waiting.
  using Pass = std::shared_ptr<Background>;

  ~Background() { Close(); }

  // Null once it is closed.
  Pass Enter();

  // Requests closing(), waits until no pass is held, and ends the thread.
  void Close();

  EventLoop& loop() { return loop_; }
  std::stop_token closing() const { return closing_.get_token(); }

 private:
  void Leave();

  EventLoop loop_;
  std::stop_source closing_;
  std::mutex mutex_;  // Guards what follows.
  std::condition_variable idle_;
  int passes_ = 0;
  bool closed_ = false;
  std::thread thread_;  // Changes only while no pass is held.
};

}  // namespace opserve::client_internal
