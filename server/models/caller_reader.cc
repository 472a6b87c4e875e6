// A pipeline that calls other models is planned part by part, for made-up inputs.

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/models/readers.h"
#include "server/plan/parts.h"

namespace opserve {
namespace {

// The description of each output, or nothing if one depends on the data.
using Specs = absl::StatusOr<std::optional<std::vector<TensorSpec>>>;

class DryRun {
 public:
  DryRun(const ModelReading& reading, const Model& caller) : reading_(reading), caller_(caller) {}

  Specs Call(const Model& model, std::vector<RequestInput> inputs,
             const std::vector<std::string>& outputs, int depth) {
    if (depth > kMaxCallDepth)
      return Invalid("models call each other more than ", kMaxCallDepth, " deep");
    RETURN_IF_ERROR(FitToModel(model, inputs));
    if (model.planner != nullptr) {
      ASSIGN_OR_RETURN(const auto plan, model.planner->PlanOf(inputs, outputs));
      return OutputsOfPlan(*plan);
    }
    for (const auto& [name, tensor] : model.weights) inputs.push_back({name, tensor->spec(), true});
    return Steps({model.steps.steps, outputs}, inputs, depth);
  }

  std::vector<std::shared_ptr<const RequestPlan>>& plans() { return plans_; }

 private:
  static Specs OutputsOfPlan(const RequestPlan& plan) {
    if (plan.next) return std::nullopt;
    std::vector<TensorSpec> specs;
    for (size_t i = 0; i < plan.graph.outputs.size(); ++i)
      specs.push_back(plan.graph.output_spec(i));
    return std::optional(std::move(specs));
  }

  Specs Part(const PipelinePart& part, std::vector<RequestInput> inputs, int depth) {
    const ModelCall* const call = part.call();
    if (call == nullptr) {
      ASSIGN_OR_RETURN(RequestPlan plan,
                       PlanPipeline(part.pipeline, inputs, reading_.limits, reading_.options.fuse));
      return OutputsOfPlan(
          *plans_.emplace_back(std::make_shared<const RequestPlan>(std::move(plan))));
    }
    if (call->model == caller_.name &&
        (call->version.empty() || call->version == caller_.version)) {
      return Invalid("it calls itself, or models that call each other");
    }
    ASSIGN_OR_RETURN(const ModelPtr model, reading_.find(call->model, call->version));
    for (size_t i = 0; i < inputs.size(); ++i) inputs[i].name = call->inputs[i];
    std::vector<TensorSpec> specs;
    for (const Step& step : part.pipeline.steps) {
      ASSIGN_OR_RETURN(
          const auto one,
          Call(*model, inputs, {OutputOf(*model, step.call.value_or(*call))}, depth + 1));
      if (!one) return std::nullopt;
      specs.push_back(one->front());
    }
    return std::optional(std::move(specs));
  }

  Specs Steps(const Pipeline& pipeline, const std::vector<RequestInput>& given, int depth) {
    std::vector<std::string> names;
    std::map<std::string, RequestInput> known;
    for (const RequestInput& input : given) known[names.emplace_back(input.name)] = input;
    ASSIGN_OR_RETURN(const std::vector<PipelinePart> parts, SplitAtCalls(pipeline, names));
    std::optional<std::vector<TensorSpec>> specs;
    for (const PipelinePart& part : parts) {
      std::vector<RequestInput> inputs;
      for (const std::string& name : part.inputs) inputs.push_back(known[name]);
      ASSIGN_OR_RETURN(specs, Part(part, std::move(inputs), depth));
      if (!specs) break;
      for (size_t i = 0; i < specs->size(); ++i) {
        known[part.pipeline.outputs[i]] = {part.pipeline.outputs[i], (*specs)[i]};
      }
    }
    return specs;
  }

  const ModelReading& reading_;
  const Model& caller_;
  std::vector<std::shared_ptr<const RequestPlan>> plans_;
};

std::vector<RequestInput> MadeUpInputs(const Model& model, int64_t samples, int64_t length) {
  std::vector<RequestInput> inputs;
  for (const Port& port : model.inputs) {
    Shape& shape = inputs.emplace_back(RequestInput{port.name, port.spec}).spec.shape;
    if (!shape.empty() && shape[0] == -1) shape[0] = samples;
    std::ranges::replace(shape, -1, length);
  }
  return inputs;
}

// A length that differs between two runs is open.
void MergeOutput(const TensorSpec& seen, Port& port) {
  if (std::exchange(port.any_rank, false)) port.spec = seen;
  for (int axis = 0; axis < std::min(seen.rank(), port.spec.rank()); ++axis) {
    if (port.spec.shape[axis] != seen.shape[axis]) port.spec.shape[axis] = -1;
  }
}

}  // namespace

absl::Status DescribeCaller(const ModelReading& reading, Model& model) {
  Pipeline& pipeline = model.steps;
  if (pipeline.outputs.empty()) pipeline.outputs = {pipeline.steps.back().output};
  for (const Step& step : pipeline.steps) {
    if (!step.call || step.call->model == model.name) continue;
    RETURN_IF_ERROR(WithContext(absl::StrCat("step \"", Printable(step.output), "\""),
                                reading.find(step.call->model, step.call->version).status()));
  }
  for (const std::string& name : pipeline.outputs) {
    model.outputs.push_back({.name = name, .spec = {DType::kF32, {-1}}, .any_rank = true});
  }
  absl::Status first_error;
  bool planned = false;
  for (const auto& [samples, length] : {std::pair(1, 224), {2, 96}, {1, 32}, {2, 224}, {1, 480}}) {
    DryRun run(reading, model);
    const Specs specs = run.Call(model, MadeUpInputs(model, samples, length), pipeline.outputs, 0);
    first_error.Update(specs.status());
    if (!specs.ok()) continue;
    if (!std::exchange(planned, true)) model.example_plans = std::move(run.plans());
    const std::vector<TensorSpec> seen = specs->value_or(std::vector<TensorSpec>());
    for (size_t i = 0; i < seen.size(); ++i) MergeOutput(seen[i], model.outputs[i]);
  }
  return planned ? absl::OkStatus() : first_error;
}

}  // namespace opserve
