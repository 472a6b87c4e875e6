// Makes any picture into what a model takes, with the server's own operators.
#pragma once

#include "absl/status/statusor.h"
#include "opserve/client.h"

namespace opserve::cli {

// Scales a u8 or u16 [1,H,W,C] picture, keeping its proportions, until it covers the input, and
// crops its centre. The result has the input's axis order, channels and type, but is plain. Black
// to white becomes 0 to 1 in a float type, and the whole range of an 8-bit or 16-bit integer.
absl::StatusOr<Tensor> FitPicture(const Client& client, const Tensor& picture,
                                  const ModelInfo::Port& input);

}  // namespace opserve::cli
