// Plans ad hoc requests, which bring their own steps. Each kind is compiled when it is first seen.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "server/lru_cache.h"
#include "server/plan/request_plan.h"

namespace opserve {

struct RequestInput {
  std::string name;
  TensorSpec spec;
  bool stored = false;  // It lives on the device.
};

// Whether a request may bring so many steps and inputs.
absl::Status CheckLength(const Pipeline& pipeline, int64_t inputs, const Limits& limits);

// Imports and compiles `pipeline`, with no cache.
absl::StatusOr<RequestPlan> PlanPipeline(const Pipeline& pipeline,
                                         std::span<const RequestInput> inputs, const Limits& limits,
                                         bool fuse);

// Thread-safe. Equal requests get the same object.
class Planner {
 public:
  Planner(const Limits& limits, bool fuse)
      : limits_(limits), fuse_(fuse), plans_(limits.max_plans) {}

  absl::StatusOr<std::shared_ptr<const RequestPlan>> PlanOf(const Pipeline& pipeline,
                                                            std::span<const RequestInput> inputs);

  int64_t cached() const { return plans_.size(); }

 private:
  const Limits limits_;
  const bool fuse_;
  LruCache<std::string, RequestPlan> plans_;
};

}  // namespace opserve
