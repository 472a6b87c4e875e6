// Bounds what the server's calls hold besides work: reads under way, open streams, and time.
#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "server/limits.h"
#include "server/rpc/blocked_connections.h"
#include "server/service/shares.h"

namespace opserve {

class Call;

// Thread-safe. gRPC buffers a message whole before its size is known, so the bytes that are still
// arriving can only be bounded by the number of reads. A `caller` is a hash of a Caller::id.
class Traffic {
 public:
  Traffic(const Limits& limits, std::string listen)
      : limits_(limits),
        blocked_(std::move(listen)),
        reads_(limits.max_reads),
        streams_(limits.max_streams) {}

  // Calls `start` now, or once other reads have ended. EndRead must follow that.
  void BeginRead(size_t caller, std::function<void()> start);
  void EndRead(size_t caller);

  // If it succeeds, CloseStream must follow.
  absl::Status OpenStream(size_t caller);
  void CloseStream(size_t caller);

  // From when a call arrives until it is destroyed.
  void Watch(const std::shared_ptr<Call>& call);
  void Forget(const Call& call);

  // Call it every `interval`, from one thread. It ends the calls whose callers take too long over a
  // message, and the connections on which that is not enough.
  void EndStalledCalls(std::chrono::milliseconds interval);

 private:
  const Limits limits_;
  BlockedConnections blocked_;
  std::mutex mutex_;  // Guards all below.
  Shares reads_;
  Shares streams_;
  // For each caller that has any, oldest first, with their places in the order of arrival.
  absl::flat_hash_map<size_t, std::deque<std::pair<int64_t, std::function<void()>>>> waiting_reads_;
  int64_t arrivals_ = 0;
  absl::flat_hash_map<const Call*, std::weak_ptr<Call>> calls_;
};

}  // namespace opserve
