// Gives each request its graph, validating a kind of request only the first time it is seen.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "server/lru_cache.h"
#include "server/plan/graph.h"

namespace opserve {

// A pipeline that the server holds, with inputs of its own.
struct NamedPipeline {
  std::string name;
  Pipeline pipeline;
  std::vector<GraphInput> weights;
};

// Thread-safe. Requests that can share a batch get the same object.
class Planner {
 public:
  Planner(const Limits& limits, bool fuse)
      : limits_(limits), fuse_(fuse), graphs_(limits.max_plans) {}

  absl::StatusOr<std::shared_ptr<const Graph>> GraphOf(const Pipeline& pipeline,
                                                       std::span<const GraphInput> inputs);

  // The same, known by its name, so the cost does not grow with its steps. The graph's inputs are
  // `inputs` and then the weights. With no `outputs`, they are those of the pipeline.
  absl::StatusOr<std::shared_ptr<const Graph>> GraphOf(const NamedPipeline& named,
                                                       std::span<const GraphInput> inputs,
                                                       const std::vector<std::string>& outputs);

  int64_t cached() const { return graphs_.size(); }

 private:
  absl::StatusOr<std::shared_ptr<const Graph>> Build(const std::string& key,
                                                     const Pipeline& pipeline,
                                                     std::span<const GraphInput> inputs);

  const Limits limits_;
  const bool fuse_;
  LruCache<std::string, Graph> graphs_;
};

}  // namespace opserve
