#include "server/models/warm.h"

#include <algorithm>
#include <future>

#include "core/status_macros.h"
#include "import/onnx/incidental.h"
#include "kernels/operators.h"
#include "kernels/runtime/group_limits.h"

namespace opserve {
namespace {

// `inputs` may be empty, for zeros.
absl::StatusOr<JobResult> RunOnce(std::shared_ptr<const RequestPlan> plan,
                                  std::span<const Bytes> inputs, Engine& engine) {
  auto job = std::make_unique<Job>();
  for (size_t i = 0; i < plan->input_order.size(); ++i) {
    ASSIGN_OR_RETURN(const Buffer bytes,
                     engine.device().AllocateHost(plan->graph.values[i].spec.bytes()));
    std::ranges::fill(bytes.host_view(), std::byte{0});
    if (!inputs.empty()) std::ranges::copy(inputs[i].view(), bytes.host);
    job->inputs.push_back({bytes});
  }
  job->plan = std::move(plan);
  job->warm_up = job->hurried = true;
  const auto ran = std::make_shared<std::promise<absl::StatusOr<JobResult>>>();
  job->done = [ran](absl::StatusOr<JobResult> result) { ran->set_value(std::move(result)); };
  std::future<absl::StatusOr<JobResult>> result = ran->get_future();
  engine.Submit(std::move(job));
  return result.get();
}

// The answer that ends a stage, with the other branch chosen and with no length of 0.
absl::StatusOr<Bytes> Opposite(const Tensor& answer) {
  std::vector<Scalar> numbers;
  for (int64_t i = 0; i < answer.spec.elements(); ++i) {
    const bool zero = ToDouble(answer.At(i)) == 0;
    if (answer.spec.dtype == DType::kBool) {
      numbers.emplace_back(int64_t{zero ? 1 : 0});
    } else {
      numbers.push_back(zero ? int64_t{2} : answer.At(i));
    }
  }
  ASSIGN_OR_RETURN(const Tensor opposite, Tensor::FromScalars(answer.spec, numbers));
  return opposite.bytes;
}

absl::Status RunStages(std::shared_ptr<const RequestPlan> plan, Engine& engine, bool opposite) {
  std::vector<Bytes> inputs;
  while (true) {
    ASSIGN_OR_RETURN(const JobResult result, RunOnce(plan, inputs, engine));
    if (!plan->next) return absl::OkStatus();
    Bytes answer = result.outputs[0];
    if (opposite) {
      ASSIGN_OR_RETURN(answer, Opposite({plan->graph.output_spec(0), answer}));
    }
    const ModelPlanner::Result next = plan->next(answer);
    // Zeros may well be no valid shape.
    if (!next.ok()) return absl::IsUnimplemented(next.status()) ? next.status() : absl::OkStatus();
    plan = *next;
    inputs.assign(result.outputs.begin() + 1, result.outputs.end());
  }
}

// Builds the programs that only some lengths need.
absl::Status BuildIncidentalPrograms(const Graph& example, Device& device) {
  for (const auto& [op, operand] : onnx::IncidentalOps(example)) {
    ASSIGN_OR_RETURN(const Invocation call, Invoke(*op, {operand}));
    const auto load = [&]() -> absl::StatusOr<LoadedPlan> {
      ASSIGN_OR_RETURN(LaunchPlan plan, Plan(*op, call, device.traits()));
      return device.Load(std::move(plan), ProgramLife::kKept);
    };
    RETURN_IF_ERROR(InGroupsThatFit(load).status());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Warm(const Model& model, Engines& engines) {
  std::vector<std::shared_ptr<const RequestPlan>> others = model.example_plans;
  for (const Port& port : model.inputs) {
    if (const ImageInput* const images = ImagesOf(model, port.name)) {
      ASSIGN_OR_RETURN(others.emplace_back(), images->ExamplePlan());
    }
  }
  for (const auto& plan : others) {
    for (Engine* const engine : engines.all()) RETURN_IF_ERROR(RunOnce(plan, {}, *engine).status());
  }
  for (const std::vector<RequestInput>& example : model.examples) {
    ASSIGN_OR_RETURN(const auto plan, model.planner->PlanOf(example, {}));
    for (Engine* const engine : engines.all()) {
      RETURN_IF_ERROR(RunStages(plan, *engine, /*opposite=*/false));
      // Zeros select nothing, and so skip kernels that real data need. The model may never give the
      // opposite answers, so a failure with them means nothing.
      if (plan->next) RunStages(plan, *engine, /*opposite=*/true).IgnoreError();
      if (model.format != ModelPlace::Format::kPipeline && HasOpenLengths(model)) {
        RETURN_IF_ERROR(BuildIncidentalPrograms(plan->graph, engine->device()));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace opserve
