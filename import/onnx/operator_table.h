// The ONNX operators that can be lowered.
//
// Each file import/onnx/ops/two_words.cc defines `void AddTwoWordsOperators(OperatorTable&)`, and
// the build calls them all.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "import/onnx/lowering.h"
#include "import/onnx/node.h"

namespace opserve::onnx {

// A node's outputs in order. The list may end after the last that the node names, and an entry that
// it does not name may be anything.
using Values = std::vector<Value>;

struct Operator {
  std::function<Values(Lowering&, const Node&)> lower;
  // All that it understands, in any opset. A model that gives another one is refused.
  std::vector<std::string> attributes = {};
  // The length of its one output depends on the data. It gives that output padded at the ends of
  // its axes, and then the true shape as a tensor of s64.
  bool padded = false;
  bool fused = false;  // Only a fusion makes it, and no file may name it.
};

using OperatorTable = std::map<std::string, Operator, std::less<>>;

const OperatorTable& AllOperators();
const Operator& OperatorOf(const Instruction& instruction);

// The type of an instruction whose own operator only moves the elements of its first input.
inline constexpr char kMoveOperator[] = "opserve.Move";

}  // namespace opserve::onnx
