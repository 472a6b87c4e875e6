#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/passes/passes.h"
#include "graph/pattern.h"
#include "kernels/ops/transpose/transpose.h"

namespace opserve {
namespace {

// Takes the place of two transposes that cancel.
class IdentityOp : public Op {
 public:
  absl::string_view name() const override { return "identity"; }
  std::span<const OperandInfo> signature() const override {
    return InfoOf(Operation(TransposeOptions{})).operands;
  }
  std::string Key() const override { return "identity"; }
  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{*operands[0]};
  }
  std::vector<Dims> InferLengths(std::span<const Dims> operands) const override {
    return {operands[0]};
  }
  absl::StatusOr<LaunchPlan> Plan(const Invocation&, const DeviceTraits&) const override {
    return LaunchPlan{};
  }
  bool IsView() const override { return true; }
};

bool IsTranspose(const Graph&, const Graph::Node& node) {
  return OptionsOf<TransposeOptions>(*node.op) != nullptr;
}

// Whether its first operand is the only data that has a layout.
bool HasOneLayout(const Graph& graph, const Graph::Node& node) {
  for (size_t i = 1; i < node.operands().size(); ++i) {
    const bool data = OperandAt(node.op->signature(), i)->role == OperandRole::kData;
    if (data && node.inputs[i] != kAbsent && !graph.values[node.inputs[i]].dims.empty())
      return false;
  }
  return !IsTranspose(graph, node) && !node.epilogue;
}

std::vector<int> AxesOf(const Graph& graph, const Graph::Node& transpose) {
  return PermutationOf(graph.values[transpose.inputs[0]].dims.size(),
                       *OptionsOf<TransposeOptions>(*transpose.op));
}

// transpose(f(transpose(x, first)), second) = transpose(f'(x), both)
std::vector<Graph::Node> MergeTransposes(const Graph& graph, Match match) {
  const std::vector<int> first = AxesOf(graph, *match.back());
  const std::vector<int> second = AxesOf(graph, *match.front());
  std::vector<Graph::Node> nodes;
  ValueId x = match.back()->inputs[0];
  for (const Graph::Node* node : match.subspan(1, match.size() - 2) | std::views::reverse) {
    Graph::Node& moved = nodes.emplace_back(*node);
    moved.op = node->op->BeforeTranspose(first, OperandsOf(graph, *node));
    if (moved.op == nullptr) return {};
    moved.inputs[0] = std::exchange(x, kPrevious);
  }
  TransposeOptions both;
  for (const int axis : second) both.perm.push_back(first[axis]);
  const bool cancel = std::ranges::is_sorted(both.perm);
  nodes.push_back({match[0]->label, cancel ? std::make_shared<IdentityOp>() : MakeOp(both), {x}});
  return nodes;
}

}  // namespace

void ChooseLayouts(Graph& graph) {
  using P = Pattern;
  static const std::vector<Rule> kRules = {
      {P::Node(IsTranspose, {P::Through(HasOneLayout, P::Node(IsTranspose))}), MergeTransposes},
  };
  Rewrite(kRules, graph);
}

}  // namespace opserve
