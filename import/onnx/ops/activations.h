// Activations by their names in ONNX, for the operators that have one as an attribute.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "import/onnx/lowering.h"

namespace opserve::onnx {

struct NamedActivation {
  std::function<Value(Lowering&, const Value& x, double alpha, double beta)> apply;
  // The name and the default of each parameter that it has.
  std::vector<std::pair<std::string, float>> parameters = {};
};

const std::map<std::string, NamedActivation>& NamedActivations();

}  // namespace opserve::onnx
