// Finds what a model needs and opserve lacks.
#pragma once

#include <vector>

#include "import/onnx/program.h"

namespace opserve::onnx {

// Refuses with one list of all such operators, attributes and types. `reads` counts each slot's.
void CheckSupport(const Program& program, const std::vector<int>& reads);

}  // namespace opserve::onnx
