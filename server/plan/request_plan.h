// All that is known of a kind of request before a device is chosen.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "graph/stage.h"
#include "server/limits.h"

namespace opserve {

class ResidentTensor;

// A hash of how a constant is computed, so the same in all of a model's folds.
using ConstantId = std::array<uint64_t, 2>;

// They are read from `source` whenever a device needs them, unless they are `resident`.
struct ModelWeights {
  ConstantSource source;
  std::shared_ptr<const ResidentTensor> resident = {};
};

// What a model computes once on each device.
struct ModelConstants {
  // It lives as long as the model, which it tells from all others. Devices keep the model's
  // constants and executables until then.
  std::weak_ptr<const void> model;
  Graph fold;                         // As in CompiledGraph.
  std::vector<ConstantId> ids;        // One for each output of `fold`.
  std::vector<ModelWeights> weights;  // The inputs of `fold`.
};

// What a graph takes to plan and to run.
struct GraphSize {
  double arithmetic = 0;   // Of one job, as WorkOf counts it.
  int64_t plan_bytes = 0;  // About how much its descriptions and its kernels' tables take.
};

struct RequestPlan {
  // Compiled and bound. Its inputs are those of the request, and then the outputs of the fold.
  Graph graph;
  std::vector<int> input_order;  // For each input that the request brings, its place there.
  std::shared_ptr<const ModelConstants> constants;  // Null for an ad hoc request.
  GraphSize size;

  // Equal for requests that differ only in their names, or in the order of their inputs.
  std::string structure;
  size_t structure_hash = 0;
  // Null unless it is a stage of a model that has more. As in Stage.
  std::function<absl::StatusOr<std::shared_ptr<const RequestPlan>>(const Bytes& answer)> next = {};

  // A large plan counts as several in a cache, so that the cache's bytes are bounded too.
  // A node takes about 2 KiB more, for its operator or its launches.
  int64_t cache_entries() const {
    return 1 + (size.plan_bytes + 2048 * std::ssize(graph.nodes)) / (256 << 10);
  }
  // Whether planning it takes long enough to hold up other requests.
  bool large() const { return size.plan_bytes > (1 << 20); }
};

// Refuses a graph as soon as its descriptions pass the limit. `limits` must outlive it.
GraphBuilder::SizeCheck PlanSizeCheck(const Limits& limits);

// Fails if a bound graph passes a limit.
absl::StatusOr<GraphSize> MeasureGraph(const Graph& graph, const Limits& limits);

absl::StatusOr<RequestPlan> MakeRequestPlan(Graph graph, std::vector<int> input_order,
                                            std::shared_ptr<const ModelConstants> constants,
                                            const Limits& limits);

}  // namespace opserve
