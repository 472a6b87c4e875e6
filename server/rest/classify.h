// The short way from an image to labels: the body is the file, and the answer is a few lines.
#pragma once

#include "server/engine/job.h"
#include "server/http/exchange.h"
#include "server/rest/infer_request.h"

namespace opserve::rest {

// Makes `decoded` the request for the model's scores. It gives how many classes `query` asks for.
absl::StatusOr<int64_t> DecodeClassifyBody(const Bytes& body, const std::string& query,
                                           const oip::Entry& model, InferBody& decoded);

absl::StatusOr<HttpResponse> EncodeClassifyResponse(const Model& model, const JobResult& result,
                                                    int64_t top);

}  // namespace opserve::rest
