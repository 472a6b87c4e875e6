// Lowers a program's instructions in order, for one set of input lengths.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "graph/builder.h"
#include "graph/stage.h"
#include "import/onnx/program.h"

namespace opserve::onnx {

// The first stage. `outputs` are places among those of the program.
absl::StatusOr<Stage> LowerProgram(std::shared_ptr<const Program> program,
                                   std::span<const TensorSpec> inputs, std::vector<size_t> outputs,
                                   GraphBuilder::SizeCheck check_size);

}  // namespace opserve::onnx
