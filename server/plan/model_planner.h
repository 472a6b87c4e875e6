// Plans the calls of one model. It compiles once, and only binds for each new set of lengths.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "server/lru_cache.h"
#include "server/plan/planner.h"

namespace opserve {

// Thread-safe. Its caches are its own, so calls of anything else evict nothing.
class ModelPlanner {
 public:
  // `graph` is as it was imported. Its last inputs are constant, and `weights` holds them.
  ModelPlanner(std::string name, Graph graph,
               std::vector<std::shared_ptr<const ResidentTensor>> weights, const Limits& limits,
               bool fuse);

  const Graph& graph() const { return graph_; }
  // Those that a call brings.
  std::span<const Graph::Value> inputs() const {
    return graph_.inputs().first(graph_.input_count - weights_.size());
  }

  // `given` has each of inputs() once, in any order, and differs only in symbolic lengths. With no
  // `outputs`, they are the model's own.
  absl::StatusOr<std::shared_ptr<const RequestPlan>> PlanOf(std::span<const RequestInput> given,
                                                            std::span<const std::string> outputs);

  int64_t cached() const { return plans_.size(); }

 private:
  // A call that asks for other outputs than the model's own, or gives a stored tensor, needs a
  // variant that is compiled for that.
  static constexpr int64_t kMaxVariants = 16;

  struct Variant {
    Graph run;
    std::shared_ptr<const ModelConstants> constants;
  };

  absl::StatusOr<std::shared_ptr<const Variant>> VariantOf(const std::vector<bool>& stored,
                                                           std::span<const std::string> outputs);
  std::vector<int> NumberConstants(const Graph& fold);

  const std::string name_;
  const Graph graph_;
  const std::vector<std::shared_ptr<const ResidentTensor>> weights_;
  const Limits limits_;
  const bool fuse_;
  std::vector<std::string> own_outputs_;
  LruCache<std::string, Variant> variants_{kMaxVariants};
  LruCache<std::string, RequestPlan> plans_;
  std::mutex mutex_;                    // Guards numbers_.
  std::map<std::string, int> numbers_;  // Of the computed constants, by how they are computed.
};

}  // namespace opserve
