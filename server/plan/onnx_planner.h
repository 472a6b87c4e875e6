// Plans the calls of an ONNX model. Its shape arithmetic decides the graph, so each set of lengths
// is imported and compiled anew. The weights on a device are shared by all.
#pragma once

#include "import/onnx/model.h"
#include "server/plan/model_planner.h"

namespace opserve {

class OnnxPlanner : public ModelPlanner {
 public:
  OnnxPlanner(std::string name, onnx::Model model, const Limits& limits, bool fuse)
      : ModelPlanner(std::move(name), limits, fuse), model_(std::move(model)) {}

  Result PlanOf(std::span<const RequestInput> given, std::span<const std::string> outputs) override;

 private:
  Result PlanStage(const std::string& key, Stage stage, std::vector<int> input_order);

  const onnx::Model model_;
};

}  // namespace opserve
