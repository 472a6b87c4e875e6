// TFLite's sparse weights.
#pragma once

#include "import/tflite/table.h"
#include "opserve/tensor.h"

namespace opserve::tflite {

// All elements, from the `values` that `sparsity` places.
Bytes Densified(const TensorSpec& spec, const Table& sparsity, std::string_view values);

}  // namespace opserve::tflite
