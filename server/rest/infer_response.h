// The answer to an inference request, from the message that gRPC would have sent.
#pragma once

#include "inference/inference.pb.h"
#include "server/http/exchange.h"
#include "server/service/admission.h"
#include "wire/payload.h"

namespace opserve::rest {

// Each output is in JSON, or raw after it, as `request` asks. Its text is charged to `ticket`.
absl::StatusOr<HttpResponse> EncodeInferResponse(const inference::ModelInferRequest& request,
                                                 const inference::ModelInferResponse& message,
                                                 const wire::Payloads& payloads,
                                                 const Limits& limits, Ticket& ticket);

}  // namespace opserve::rest
