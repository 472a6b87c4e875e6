// Plans the calls of a model that is a pipeline. It compiles once, and only binds for each new set
// of lengths.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/lru_cache.h"
#include "server/plan/model_planner.h"

namespace opserve {

class PipelinePlanner : public ModelPlanner {
 public:
  // `graph` is as it was imported. Its last inputs are constant, and `weights` holds them.
  PipelinePlanner(std::string name, Graph graph,
                  const std::vector<std::shared_ptr<const ResidentTensor>>& weights,
                  const Limits& limits, bool fuse);

  // Those that a call brings.
  std::span<const Graph::Value> inputs() const {
    return graph_.inputs().first(graph_.input_count - weights_.size());
  }

  Result PlanOf(std::span<const RequestInput> given, std::span<const std::string> outputs) override;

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

  const Graph graph_;
  std::vector<ModelWeights> weights_;
  std::vector<std::string> own_outputs_;
  LruCache<std::string, Variant> variants_{kMaxVariants};
};

}  // namespace opserve
