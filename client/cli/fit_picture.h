// Makes any picture into what a model takes, with the server's own operators.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "opserve/client.h"

namespace opserve::cli {

// How a picture's colours become a model's numbers. All but `bgr` are for float inputs.
struct Colours {
  bool bgr = false;
  float white = 1;  // Black is 0.
  // Applied after that. Each holds one value, or one for each of the input's channels.
  std::vector<float> mean = {0};
  std::vector<float> deviation = {1};
};

// Scales a u8 or u16 [1,H,W,C] picture, keeping its proportions, until it covers the input, and
// crops its centre. The result has the input's axis order, channels and type, but is plain. In an
// 8-bit or 16-bit integer, black to white becomes the type's whole range.
absl::StatusOr<Tensor> FitPicture(const Client& client, const Tensor& picture,
                                  const ModelInfo::Port& input, const Colours& colours);

}  // namespace opserve::cli
