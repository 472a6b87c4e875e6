#include "client/lib/event_loop.h"

#include <grpcpp/alarm.h>

namespace opserve::client_internal {

EventLoop::~EventLoop() {
  queue_.Shutdown();
  while (RunOne()) {
  }
}

bool EventLoop::RunOne() {
  void* tag = nullptr;
  bool ok = false;
  if (!queue_.Next(&tag, &ok)) return false;
  Event& event = *static_cast<Event*>(tag);
  void* const coroutine = event.coroutine.load(std::memory_order_acquire);
  event.ok = ok;
  std::coroutine_handle<>::from_address(coroutine).resume();
  return true;
}

Task<bool> EventLoop::Sleep(Clock::duration pause) {
  grpc::Alarm alarm;
  const gpr_timespec end =
      gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                   gpr_time_from_nanos(std::chrono::nanoseconds(pause).count(), GPR_TIMESPAN));
  co_return co_await Completion([&](void* tag) { alarm.Set(&queue_, end, tag); });
}

Background::Pass Background::Enter() {
  const std::lock_guard lock(mutex_);
  if (closed_) return nullptr;
  if (!thread_.joinable()) {
    thread_ = std::thread([this] {
      while (loop_.RunOne()) {
      }
    });
  }
  ++passes_;
  return {this, [](Background* background) { background->Leave(); }};
}

void Background::Leave() {
  const std::lock_guard lock(mutex_);
  if (--passes_ == 0) idle_.notify_all();
}

void Background::Close() {
  closing_.request_stop();
  {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return passes_ == 0; });
    closed_ = true;
  }
  if (!thread_.joinable()) return;
  loop_.queue()->Shutdown();
  thread_.join();
}

}  // namespace opserve::client_internal
