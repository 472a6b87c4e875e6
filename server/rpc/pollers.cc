#include "server/rpc/pollers.h"

#include <grpcpp/completion_queue.h>

#include <chrono>
#include <ctime>

#include "server/rpc/call.h"

namespace opserve {
namespace {

constexpr std::chrono::milliseconds kLoadWindow(10);
constexpr std::chrono::milliseconds kWatchInterval(2);
constexpr std::chrono::milliseconds kQuietWatchInterval(20);

// A poller that works for more of its time calls another. One leaves if the rest would stay below
// the second share without it.
constexpr double kOverloaded = 0.85;
constexpr double kComfortable = 0.65;

std::chrono::nanoseconds ThreadTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Pollers::Pollers(grpc::CompletionQueue& queue, int most) : queue_(queue), most_(most) {
  for (int i = 0; i < most; ++i) threads_.emplace_back([this] { Work(); });
}

void Pollers::Work() {
  while (StandBy() && Poll()) {
  }
  const std::lock_guard lock(mutex_);
  ended_ = true;
  changed_.notify_all();
}

bool Pollers::StandBy() {
  std::unique_lock lock(mutex_);
  const auto called = [&] { return wanted_ || ended_; };
  changed_.wait(lock, [&] { return called() || !watched_; });
  if (!called()) {
    watched_ = true;
    int64_t handled = handled_;
    bool quiet = false;
    while (!changed_.wait_for(lock, quiet ? kQuietWatchInterval : kWatchInterval, called)) {
      const bool none_ended = handled == handled_;
      if (none_ended && handling_ >= active_) break;
      quiet = none_ended && handling_ == 0;
      handled = handled_;
    }
    watched_ = false;
    changed_.notify_one();
  }
  wanted_ = false;
  ++active_;
  return !ended_;
}

bool Pollers::Poll() {
  void* tag = nullptr;
  bool ok = false;
  const auto run = [&] {
    if (const std::unique_ptr<Call::Tag> event{static_cast<Call::Tag*>(tag)}) {
      ++handling_;
      (*event)(ok);
      --handling_;
      ++handled_;
    }
  };
  auto since = std::chrono::steady_clock::now();
  std::chrono::nanoseconds worked = ThreadTime();
  // An operation often completes as it starts, like the read of a message that has arrived. Next
  // would wake another thread for it; this way it comes back to the thread that started it.
  while (queue_.DoThenAsyncNext(run, &tag, &ok, gpr_inf_future(GPR_CLOCK_MONOTONIC)) ==
         grpc::CompletionQueue::GOT_EVENT) {
    const auto now = std::chrono::steady_clock::now();
    if (now - since < kLoadWindow) continue;
    const std::chrono::duration<double> busy = ThreadTime() - worked;
    if (!Adjust(busy / (now - since))) {
      const std::unique_ptr<Call::Tag> last(static_cast<Call::Tag*>(tag));
      (*last)(ok);
      return true;
    }
    since = now;
    worked = ThreadTime();
  }
  return false;
}

bool Pollers::Adjust(double busy) {
  const std::lock_guard lock(mutex_);
  if (busy > kOverloaded && active_ < most_) {
    wanted_ = true;
    changed_.notify_one();
  }
  const int others = active_ - 1 - handling_;  // Those in a handler may be held up there.
  if (others <= 0 || busy * active_ >= kComfortable * (active_ - 1)) return true;
  --active_;
  return false;
}

}  // namespace opserve
