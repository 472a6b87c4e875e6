// How an importer makes a graph, one named value at a time.
#pragma once

#include <functional>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "graph/graph.h"

namespace opserve {

// About what a plan takes to describe `value`, each time that a node reads or writes it. A short
// request can name a long list of scales many times.
int64_t DescriptionBytes(const Graph::Value& value);

// An error is INVALID_ARGUMENT, or one that the size check gives.
class GraphBuilder {
 public:
  // Gets the sum of DescriptionBytes as it grows.
  using SizeCheck = std::function<absl::Status(int64_t bytes)>;

  explicit GraphBuilder(SizeCheck check_size) : check_size_(std::move(check_size)) {}

  // All inputs come before the first node. With no `dims`, all its lengths are known.
  absl::Status AddInput(Graph::Value input);

  // `names` has one for each result. An error does not hold the node's label.
  absl::Status AddNode(Graph::Node node, std::span<const std::string> names);

  std::optional<ValueId> Find(const std::string& name) const;

  // It has no outputs yet.
  Graph Take() && { return std::move(graph_); }

 private:
  absl::Status Count(const Graph::Value& value);
  absl::Status Define(Graph::Value value);

  const SizeCheck check_size_;
  Graph graph_;
  absl::flat_hash_map<std::string, ValueId> names_;
  int64_t bytes_ = 0;
};

// Makes the values of these names the outputs of a graph that has not been compiled.
absl::Status SelectOutputs(std::span<const std::string> names, Graph& graph);

}  // namespace opserve
