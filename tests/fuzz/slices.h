// For targets that parse a request both from gRPC's slices and with protobuf's own parser.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include "wire/requests.h"

namespace opserve::fuzz {

grpc::ByteBuffer InSlices(absl::string_view bytes, size_t slice_size);

// Checks that the two agree, and goes on to CheckPlanning.
void CheckRequest(const absl::StatusOr<wire::WireRequest>& request,
                  const absl::StatusOr<wire::WireRequest>& expected, int variant);

}  // namespace opserve::fuzz
