// Tensors described for people. Each result is whole lines.
#pragma once

#include <string>
#include <vector>

#include "opserve/tensor.h"

namespace opserve::cli {

// The type and shape, and the flags that give the quantization to a later command.
std::string Headline(absl::string_view name, const TensorSpec& spec);

// The headline, the range and mean, and the first values.
std::string Summary(absl::string_view name, const Tensor& tensor);

// The `top` most likely labels of each sample, with their probabilities. The last axis of `scores`
// holds probabilities, or else logits; axes of length 1 may follow it.
std::string TopLabels(const Tensor& scores, const std::vector<std::string>& labels, int64_t top);

// The indices of the `top` largest scores of one sample. Nothing for a tensor of another shape.
std::string TopIndices(const Tensor& scores, int64_t top);

// The shortest text that identifies `value` within its type.
std::string FormatElement(const Scalar& value, DType type);

}  // namespace opserve::cli
