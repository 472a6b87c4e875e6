// Plans the calls of one model.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/lru_cache.h"
#include "server/plan/planner.h"

namespace opserve {

// Thread-safe. Its caches are its own, so calls of anything else evict nothing. It must outlive its
// plans' jobs.
class ModelPlanner {
 public:
  using Result = absl::StatusOr<std::shared_ptr<const RequestPlan>>;

  virtual ~ModelPlanner() = default;

  // `given` has each of the model's inputs once, in any order, and fits their declarations. With no
  // `outputs`, they are the model's own.
  virtual Result PlanOf(std::span<const RequestInput> given,
                        std::span<const std::string> outputs) = 0;

  int64_t cached() const { return plans_.size(); }

 protected:
  ModelPlanner(std::string name, const Limits& limits, bool fuse)
      : name_(std::move(name)), limits_(limits), fuse_(fuse), plans_(limits.max_plans) {}

  static std::string KeyOf(std::span<const RequestInput> given,
                           std::span<const std::string> outputs);
  std::shared_ptr<const RequestPlan> Keep(const std::string& key, RequestPlan plan);
  // `weights` are the inputs of `fold`.
  absl::StatusOr<std::shared_ptr<const ModelConstants>> ConstantsOf(
      Graph fold, std::vector<ModelWeights> weights) const;

  const std::shared_ptr<const void> identity_ = std::make_shared<char>();
  const std::string name_;
  const Limits limits_;
  const bool fuse_;
  LruCache<std::string, RequestPlan> plans_;
};

}  // namespace opserve
