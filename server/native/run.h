// The RPCs that run jobs.
#pragma once

#include <optional>
#include <vector>

#include "server/rpc/method.h"
#include "server/service/service.h"

namespace opserve {

namespace v1 {
class RunResponse;
}

Handler OperatorHandler(Service& service, const OperatorInfo& info);
Handler RunHandler(Service& service);
Handler RunStreamHandler(Service& service);
Handler RunChunkedHandler(Service& service);

// How a request wants its outputs written.
struct ResponseForm {
  std::vector<std::optional<wire::Shared>> destinations = {};
  bool numbers = false;
  bool chunked = false;  // Elements that are not in shared memory follow in chunks.
  bool named = true;
};

void EncodeResponse(const JobResult& result, const ResponseForm& form, v1::RunResponse& response,
                    wire::Payloads& payloads);

}  // namespace opserve
