// A pipeline that has been validated whole against its inputs. Knows no device.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/operators.h"
#include "opserve/operation.h"
#include "server/limits.h"

namespace opserve {

struct GraphInput {
  std::string name;
  TensorSpec spec;
  bool resident = false;  // It lives on the device: a stored tensor, or a model's weights.
};

// Only what the outputs need is here. A view has no node: its readers refer to the value viewed.
struct Graph {
  static constexpr int kAbsent = -1;

  // The bytes of an input or of a step's result.
  struct Value {
    std::string name;
    TensorSpec spec;
    // A batch has one of a shared value: weights, resident tensors, whatever weights are computed
    // from, and whatever is computed from those alone. Of any other it has one for each job.
    bool shared = false;
    bool used = false;  // By a node, or as an output.
  };

  struct Node {
    std::string label;  // How errors name the step. Empty if it is the only one.
    Operation operation;
    Operands operands;
    std::vector<int> inputs;  // For each operand its value, or kAbsent.
    int output = 0;
    double arithmetic = 0;
  };

  struct Output {
    std::string name;
    TensorSpec spec;
    int value = 0;
  };

  std::vector<Value> values;  // The inputs come first, in their order.
  int input_count = 0;
  std::vector<Node> nodes;
  std::vector<Output> outputs;
  double arithmetic = 0;   // Of one job, as ArithmeticOf counts it.
  int64_t plan_bytes = 0;  // About how much its descriptions and its kernels' tables take.

  // A large plan counts as several in a cache, so that the cache's bytes are bounded too.
  int64_t cache_entries() const { return 1 + plan_bytes / (256 << 10); }
  // Whether planning it takes long enough to hold up other requests.
  bool large_plan() const { return plan_bytes > (1 << 20); }
};

// Validates every step, needed or not. An error names its step, if there are several. With `fuse`,
// neighbours become one node wherever that gives the same bytes.
absl::StatusOr<Graph> BuildGraph(const Pipeline& pipeline, std::span<const GraphInput> inputs,
                                 const Limits& limits, bool fuse);

// `error`, led by the label of the node that it is about.
absl::Status AtNode(const Graph::Node& node, const absl::Status& error);

}  // namespace opserve
