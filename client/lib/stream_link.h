// Attempts that share one RunStream call.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "client/lib/call.h"
#include "client/lib/outgoing_request.h"

namespace opserve::client_internal {

// Opens a RunStream call at the first attempt on each replica, and another whenever that has ended.
// Thread-safe.
class StreamRoute {
 public:
  // `stop` ends the call.
  StreamRoute(Background& background, std::stop_token stop)
      : background_(background), stop_(std::move(stop)) {}

  // One attempt. `call` runs on the background's loop, and its coroutine holds a pass.
  Task<absl::StatusOr<Response>> Try(Call& call, const OutgoingRequest& outgoing,
                                     const wire::WireRequest& request);

 private:
  class Link;
  std::shared_ptr<Link> OpenLink(Transport& transport, const std::shared_ptr<Replica>& replica);

  Background& background_;
  const std::stop_token stop_;
  std::atomic<uint64_t> next_id_ = 0;

  std::mutex mutex_;                                     // Guards `links_`.
  std::map<const Replica*, std::weak_ptr<Link>> links_;  // A link keeps its replica.
};

}  // namespace opserve::client_internal
