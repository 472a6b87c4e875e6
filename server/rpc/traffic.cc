#include "server/rpc/traffic.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/rpc/address.h"
#include "server/rpc/call.h"

namespace opserve {

void Traffic::BeginRead(size_t caller, std::function<void()> start) {
  std::unique_lock lock(mutex_);
  if (!reads_.AllowsLasting(caller)) {
    waiting_reads_[caller].emplace_back(++arrivals_, std::move(start));
    return;
  }
  reads_.Take(caller, 1);
  lock.unlock();
  start();
}

void Traffic::EndRead(size_t caller) {
  std::vector<std::function<void()>> starts;
  std::unique_lock lock(mutex_);
  reads_.Release(caller, 1);
  const auto order = [this](const auto& entry) {
    return std::pair(reads_.held(entry.first), entry.second.front().first);
  };
  while (!waiting_reads_.empty()) {
    const auto next = std::ranges::min_element(waiting_reads_, {}, order);
    if (!reads_.AllowsLasting(next->first)) break;
    reads_.Take(next->first, 1);
    starts.push_back(std::move(next->second.front().second));
    next->second.pop_front();
    if (next->second.empty()) waiting_reads_.erase(next);
  }
  lock.unlock();
  for (const std::function<void()>& start : starts) start();
}

absl::Status Traffic::OpenStream(size_t caller) {
  const std::lock_guard lock(mutex_);
  if (!streams_.AllowsLasting(caller)) {
    return Busy("too many streams are open", limits_, &Limits::max_streams);
  }
  streams_.Take(caller, 1);
  return absl::OkStatus();
}

void Traffic::CloseStream(size_t caller) {
  const std::lock_guard lock(mutex_);
  streams_.Release(caller, 1);
}

void Traffic::Watch(const std::shared_ptr<Call>& call) {
  const std::lock_guard lock(mutex_);
  calls_.emplace(call.get(), call);
}

void Traffic::Forget(const Call& call) {
  const std::lock_guard lock(mutex_);
  calls_.erase(&call);
}

void Traffic::EndStalledCalls(std::chrono::milliseconds interval) {
  std::vector<std::shared_ptr<Call>> calls;
  std::unique_lock lock(mutex_);
  for (const auto& [address, call] : calls_) calls.push_back(call.lock());
  lock.unlock();
  const absl::Status error = absl::DeadlineExceededError(absl::StrCat(
      "the message did not arrive within ", FlagOf(limits_, &Limits::max_stall_seconds)));
  const int64_t ticks = std::chrono::seconds(limits_.max_stall_seconds) / interval;
  BlockedConnections::WriteAges writes;
  for (const std::shared_ptr<Call>& call : calls) {
    if (!call) continue;
    call->EndIfStalled(ticks, error);
    // A write of any length may have seen one tick.
    if (const int64_t age = call->writing_.ticks(); age > 1) {
      int64_t& oldest = writes[PlainPeer(call->peer_)];
      oldest = std::max(oldest, age);
    }
  }
  blocked_.Tick(writes, ticks);
}

}  // namespace opserve
