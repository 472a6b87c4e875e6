// Rewrites of a graph, written as a pattern and what replaces it.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace opserve {

// A tree of nodes: a root, and the nodes that make its operands. Those below the root must have one
// result, which nothing else reads, so a rewrite never computes anything twice.
struct Pattern {
  using Test = bool (*)(const Graph&, const Graph::Node&);

  // A node that passes `test`, whose first operands match `operands`.
  static Pattern Node(Test test, std::vector<Pattern> operands = {}) {
    return {test, std::move(operands)};
  }
  // Any value. It takes no node into the match.
  static Pattern Value() { return {}; }
  // Any number of nodes that pass `link`, each the first operand of the one before, and then `end`.
  static Pattern Through(Test link, Pattern end) { return {link, {std::move(end)}, true}; }

  Test test = nullptr;
  std::vector<Pattern> operands = {};
  bool repeats = false;
};

// The nodes found, each before those that make its operands.
using Match = std::span<const Graph::Node* const>;

// As an input of a replacement's node: the result of the node before it.
inline constexpr ValueId kPrevious = -2;

struct Rule {
  Pattern pattern;
  // The nodes that take the place of all those found, or none to leave them. They need no
  // `outputs`: the last one takes over those of the root. They are matched again, so a rule must
  // come to an end.
  std::vector<Graph::Node> (*replace)(const Graph&, Match);
};

// Applies `rules` until none matches. Values that no node makes any more stay in the graph.
void Rewrite(std::span<const Rule> rules, Graph& graph);

}  // namespace opserve
