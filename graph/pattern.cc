#include "graph/pattern.h"

#include <algorithm>
#include <list>
#include <utility>

namespace opserve {
namespace {

// Visits the nodes in order. A replacement goes where its root was, after all that it reads.
class Rewriter {
 public:
  explicit Rewriter(Graph& graph)
      : graph_(graph),
        reads_(CountReads(graph)),
        nodes_(std::move_iterator(graph.nodes.begin()), std::move_iterator(graph.nodes.end())),
        makers_(graph.values.size(), nodes_.end()) {}

  void Run(std::span<const Rule> rules) {
    for (auto node = nodes_.begin(); node != nodes_.end();) {
      for (const ValueId output : node->outputs) makers_[output] = node;
      node = Visit(node, rules);
    }
    graph_.nodes.assign(std::move_iterator(nodes_.begin()), std::move_iterator(nodes_.end()));
  }

 private:
  using Place = std::list<Graph::Node>::iterator;
  using Found = std::vector<const Graph::Node*>;

  // Gives the next node to visit.
  Place Visit(Place node, std::span<const Rule> rules) {
    for (const Rule& rule : rules) {
      Found found;
      if (!MatchNode(rule.pattern, *node, found)) continue;
      std::vector<Graph::Node> replacement = rule.replace(graph_, found);
      if (!replacement.empty() && Connect(replacement, *node)) {
        return Swap(found, std::move(replacement));
      }
    }
    return std::next(node);
  }

  const Graph::Node* SoleMaker(ValueId value) const {
    if (value == kAbsent || reads_[value] != 1 || makers_[value] == nodes_.end()) return nullptr;
    return makers_[value]->outputs.size() == 1 ? &*makers_[value] : nullptr;
  }

  bool MatchNode(const Pattern& pattern, const Graph::Node& node, Found& found) const {
    if (node.operands().size() < pattern.operands.size() || !pattern.test(graph_, node)) {
      return false;
    }
    found.push_back(&node);
    for (size_t i = 0; i < pattern.operands.size(); ++i) {
      if (!MatchValue(pattern.operands[i], node.inputs[i], found)) return false;
    }
    return true;
  }

  bool MatchValue(const Pattern& pattern, ValueId value, Found& found) const {
    if (pattern.test == nullptr) return true;
    const Graph::Node* node = SoleMaker(value);
    if (!pattern.repeats) return node != nullptr && MatchNode(pattern, *node, found);
    for (; node != nullptr && pattern.test(graph_, *node); node = SoleMaker(value)) {
      found.push_back(node);
      value = node->inputs[0];
    }
    return MatchValue(pattern.operands[0], value, found);
  }

  // Gives the nodes their results. False unless they are valid, and end in what `root` gives.
  bool Connect(std::vector<Graph::Node>& nodes, const Graph::Node& root) {
    ValueId previous = kAbsent;
    for (Graph::Node& node : nodes) {
      std::ranges::replace(node.inputs, kPrevious, previous);
      absl::StatusOr<std::vector<Graph::Value>> results = InferResults(graph_, node);
      if (!results.ok()) return false;
      if (&node == &nodes.back()) {
        node.outputs = root.outputs;
        return std::ranges::equal(*results, root.outputs, [&](const auto& result, ValueId old) {
          return result.spec == graph_.values[old].spec;
        });
      }
      previous = static_cast<ValueId>(graph_.values.size());
      node.outputs.clear();
      for (Graph::Value& result : *results) {
        node.outputs.push_back(static_cast<ValueId>(graph_.values.size()));
        graph_.values.push_back(std::move(result));
      }
    }
    return false;
  }

  // Gives the first new node.
  Place Swap(const Found& old_nodes, std::vector<Graph::Node> new_nodes) {
    reads_.resize(graph_.values.size());
    makers_.resize(graph_.values.size(), nodes_.end());
    for (const Graph::Node& node : new_nodes) AddReads(node, 1);
    const auto first =
        nodes_.insert(makers_[old_nodes[0]->outputs[0]], std::move_iterator(new_nodes.begin()),
                      std::move_iterator(new_nodes.end()));
    for (const Graph::Node* node : old_nodes) {
      AddReads(*node, -1);
      nodes_.erase(std::exchange(makers_[node->outputs[0]], nodes_.end()));
    }
    return first;
  }

  void AddReads(const Graph::Node& node, int count) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) reads_[input] += count;
    }
  }

  Graph& graph_;
  std::vector<int> reads_;  // For each value.
  std::list<Graph::Node> nodes_;
  std::vector<Place> makers_;  // For each value, its node once that has been visited.
};

}  // namespace

void Rewrite(std::span<const Rule> rules, Graph& graph) { Rewriter(graph).Run(rules); }

}  // namespace opserve
