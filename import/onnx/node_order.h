// ONNX asks for nodes in the order of their dependencies, but tools that edit models break that.
#pragma once

#include <vector>

#include "import/onnx/messages.h"

namespace opserve::onnx {

// Each node comes after those whose outputs it reads, also in its branches. Refuses a cycle.
std::vector<const NodeMessage*> InOrder(const std::vector<NodeMessage>& nodes);

// `Conv node "stem"`. A node without a name goes by its first output.
std::string LabelOf(const NodeMessage& node);

}  // namespace opserve::onnx
