// Takes a request to its answer, by whatever RPCs and attempts that needs.
#pragma once

#include <functional>
#include <memory>

#include "client/lib/call.h"
#include "client/lib/outgoing_request.h"

namespace opserve::client_internal {

class StreamRoute;

// Uses `stream`, if it is not null, in place of a unary RPC. Carries missing tensors, registers
// forgotten regions, turns to chunks past the message limit, and backs off as `call` allows.
Task<absl::StatusOr<Response>> Perform(Call& call, OutgoingRequest& outgoing,
                                       StreamRoute* stream = nullptr);

// The same on the loop of `pass`, where `done` is called. `owner` cancels it.
Detached PerformAsync(Background::Pass pass, Transport& transport, OutgoingRequest outgoing,
                      CallOptions options, std::stop_token owner,
                      std::function<void(absl::StatusOr<Response>)> done,
                      StreamRoute* stream = nullptr);

}  // namespace opserve::client_internal
