// Finds the operators that exporters spell out in simpler ones.
#pragma once

#include "import/onnx/fusions/matcher.h"
#include "import/onnx/program.h"

namespace opserve::onnx {

void Fuse(Program& program);

// Each rule gives the one instruction that computes what `root` does, if it finds its pattern. The
// rest of the pattern stays for as long as anything else reads it.
using Fused = std::optional<Instruction>;
Fused FuseActivation(Matcher& m, const Instruction& root);
Fused FuseNorm(Matcher& m, const Instruction& root);
Fused FuseSoftmax(Matcher& m, const Instruction& root);
Fused FuseAttention(Matcher& m, const Instruction& root);
// What follows a convolution, a matrix product or a fused norm.
Fused FuseEnding(Matcher& m, const Instruction& root);

}  // namespace opserve::onnx
