// ModelInfer's messages to and from the request and result that every front end has.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "server/engine/job.h"
#include "server/inference/classes.h"
#include "wire/requests.h"

namespace inference {
class ModelInferRequest;
class ModelInferResponse;
}  // namespace inference

namespace opserve::oip {

struct InferRequest {
  wire::WireRequest request;
  uint64_t priority = 0;         // 1 is the highest, and 0 the default.
  uint64_t timeout_us = 0;       // 0: none.
  int64_t packed_bytes = 0;      // Made from lists of numbers, beside the message's own.
  std::vector<Classes> classes;  // For each output that it names. Only their counts are set.
};

// `op` is the operator that the model's name stands for, or null for a pipeline.
absl::StatusOr<InferRequest> DecodeRequest(const inference::ModelInferRequest& message,
                                           const wire::Payloads& payloads, const OperatorInfo* op);

// Adds the outputs to `message`, given the request's destinations and classes.
void EncodeOutputs(const JobResult& result,
                   const std::vector<std::optional<wire::Shared>>& destinations,
                   const std::vector<Classes>& classes, inference::ModelInferResponse& message,
                   wire::Payloads& payloads);

}  // namespace opserve::oip
