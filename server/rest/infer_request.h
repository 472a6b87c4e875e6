// The body of an inference request, as the message that gRPC would have brought.
#pragma once

#include <string>

#include "inference/inference.pb.h"
#include "server/inference/catalog.h"
#include "server/service/admission.h"
#include "wire/payload.h"

namespace opserve::rest {

// Triton's binary extension: the header with the length of the JSON, which raw tensors follow.
inline constexpr char kJsonLengthHeader[] = "Inference-Header-Content-Length";

struct InferBody {
  inference::ModelInferRequest message;
  wire::Payloads payloads;
};

// Adds to `decoded`. `json_length` is the value of kJsonLengthHeader, or empty. With "0", the body
// is nothing but the one input of `model`. With none, it may be an encoded image.
// Numbers are charged to `ticket` as they are packed.
absl::Status DecodeInferBody(const Bytes& body, const std::string& json_length,
                             const oip::Entry& model, const Limits& limits, Ticket& ticket,
                             InferBody& decoded);

// For a body that is one encoded image, and a model with one input.
absl::Status DecodeImageBody(const Bytes& body, const oip::Entry& model, InferBody& decoded);

}  // namespace opserve::rest
