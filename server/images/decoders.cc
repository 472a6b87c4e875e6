#include "server/images/decoders.h"

#include <sched.h>

#include "kernels/runtime/container.h"

namespace opserve {
namespace {

int UsableCores() {
  cpu_set_t cores;
  return CpuQuota().value_or(sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                                              : 1);
}

}  // namespace

void Decoders::Add(size_t caller, std::coroutine_handle<> work) {
  const std::lock_guard lock(mutex_);
  for (int left = threads_.empty() ? UsableCores() : 0; left > 0; --left) {
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
  }
  if (!waiting_.contains(caller)) turns_.push_back(caller);
  waiting_[caller].push_back(work);
  added_.notify_one();
}

void Decoders::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [this] { return !turns_.empty(); })) {
    const auto own = waiting_.find(turns_.front());
    turns_.pop_front();
    const std::coroutine_handle<> work = own->second.front();
    own->second.pop_front();
    if (own->second.empty()) {
      waiting_.erase(own);
    } else {
      turns_.push_back(own->first);
    }
    lock.unlock();
    work.resume();
    lock.lock();
  }
}

}  // namespace opserve
