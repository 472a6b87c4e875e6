#include "import/onnx/fusions/fusions.h"

#include <algorithm>

#include "import/onnx/convolution.h"

namespace opserve::onnx {
namespace {

using FusionRule = Fused (*)(Matcher&, const Instruction&);

Fused AllowAnyMethod(Matcher&, const Instruction& root) {
  if (root.type != "Conv") return std::nullopt;
  Instruction conv = root;
  conv.attributes.push_back(MakeInt(kFusedAnyMethod, 1));
  return conv;
}

void ApplyRule(FusionRule rule, Block& block, Matcher& matcher) {
  for (Instruction& root : block.instructions) {
    for (Block& branch : root.branches) ApplyRule(rule, branch, matcher);
    if (root.outputs.size() != 1) continue;
    matcher.ForgetNumbers();
    if (Fused fused = rule(matcher, root)) {
      fused->outputs = root.outputs;
      fused->least_rank = std::max({fused->least_rank, root.least_rank, matcher.rank_of_numbers()});
      root = *std::move(fused);
    }
    matcher.Define(root);
  }
}

}  // namespace

void Fuse(Program& program) {
  for (const FusionRule rule :
       {FuseActivation, FuseNorm, FuseSoftmax, FuseAttention, FuseEnding, AllowAnyMethod}) {
    Matcher matcher(program, RemoveUnused(program));
    ApplyRule(rule, program.main, matcher);
  }
  RemoveUnused(program);
  program.fused = true;
}

}  // namespace opserve::onnx
