// The tensors of a TFLite subgraph.
#pragma once

#include "import/onnx/stored_tensor.h"
#include "import/tflite/table.h"

namespace opserve::tflite {

struct TensorInfo {
  std::string name;
  DType type = DType::kF32;
  std::string unsupported_type;  // If it is not empty, the rest is.
  Shape shape;                   // With -1 for a length that is open.
  Quantization quantization;
  std::shared_ptr<const onnx::StoredTensor> constant = {};

  // A bias has a scale too, but only its reader takes it for real numbers.
  bool quantized() const { return !quantization.scale.empty() && SizeOf(type) <= 2; }
};

// `contents` are those of `file`. Sparse weights are made dense.
std::vector<TensorInfo> ReadTensors(const Table& model, const Table& subgraph,
                                    const std::shared_ptr<const onnx::OpenFile>& file,
                                    std::string_view contents);

}  // namespace opserve::tflite
