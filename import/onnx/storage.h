// The buffer behind a value.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "opserve/tensor.h"

namespace opserve::onnx {

struct Storage {
  ValueId id;
  TensorSpec spec;
  bool constant = false;
  std::optional<Bytes> contents = {};
};

// The most elements that the host computes with. Lists of integers describe shapes, but only a few
// floats do, like the scales of a resize.
constexpr int64_t MostKnown(DType type) { return IsFloat(type) ? 64 : 1024; }

}  // namespace opserve::onnx
