#include "tests/fuzz/planning.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "graph/compile.h"
#include "import/pipeline/pipeline.h"
#include "server/plan/parts.h"
#include "server/plan/schedule.h"
#include "tests/fuzz/check.h"

namespace opserve::fuzz {
namespace {

// Far above the defaults, as for the largest device, but with plans that are quick to make.
Limits LooseLimits() {
  Limits limits;
  limits.max_tensor_bytes = limits.max_working_bytes = limits.max_batch_bytes = int64_t{1} << 40;
  limits.max_arithmetic = int64_t{1} << 56;
  limits.max_plan_bytes = 256 << 10;
  return limits;
}

DeviceTraits DeviceOf(int variant) {
  const auto bit = [&](int i) { return (variant >> i & 1) != 0; };
  return {.shape = bit(1) ? KernelShape::kCpu : KernelShape::kGpu,
          .compute_units = bit(2) ? 132 : 2,
          .max_group_size = bit(3) ? 1024 : 256,
          .f64 = !bit(4),
          .exact_divide = bit(5),
          .nvidia = bit(6) && !bit(1) ? 9 : 0};
}

void CheckError(const absl::Status& error) {
  Require(!absl::IsInternal(error) && !error.message().empty(), "a refusal names its cause");
  Require(std::ranges::none_of(error.message(), [](char c) { return absl::ascii_iscntrl(c); }),
          "a caller's text is escaped in errors");
}

void CheckLaunches(const LaunchPlan& plan, const DeviceTraits& device) {
  for (const int64_t bytes : plan.scratch_bytes) Require(bytes >= 0, "scratch has a size");
  for (const Launch& launch : plan.launches) {
    Require(launch.groups > 0, "a launch has groups");
    Require(launch.group_size > 0 && launch.group_size <= device.max_group_size,
            "a group fits the device");
    Require(launch.groups <= INT64_MAX / launch.group_size, "a launch's items can be counted");
    for (const BufferRef& buffer : launch.buffers) {
      using enum BufferRef::Kind;
      Require(buffer.kind != kScratch || buffer.index < std::ssize(plan.scratch_bytes),
              "scratch exists");
      Require(buffer.kind != kTable || buffer.index < std::ssize(plan.tables), "a table exists");
    }
  }
}

void CheckGraph(const Graph& graph, const DeviceTraits& device, const Limits& limits) {
  const absl::StatusOr<GraphSize> size = MeasureGraph(graph, limits);
  if (!size.ok()) return CheckError(size.status());
  Require(size->arithmetic >= 0, "arithmetic is a count");
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const absl::StatusOr<TensorSpec> checked = CheckSpec("y", graph.output_spec(i));
    Require(checked.ok() && *checked == graph.output_spec(i),
            "an output's description is canonical");
  }

  const absl::StatusOr<Schedule> single = MakeSchedule(graph, 1, device, limits);
  if (!single.ok()) {
    Require(!absl::IsInvalidArgument(single.status()), "what is valid can be planned");
    return CheckError(single.status());
  }
  const int64_t jobs = BatchCapacity(graph, *single, device, limits);
  const absl::StatusOr<Schedule> batch = MakeSchedule(graph, jobs, device, limits);
  Require(batch.ok(), "a full batch can be planned");
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const LaunchPlan& one = single->plans[i];
    const LaunchPlan& many = batch->plans[i];
    CheckLaunches(one, device);
    CheckLaunches(many, device);
    const Graph::Node& node = graph.nodes[i];
    const bool writes = !node.op->IsView() && graph.values[node.outputs[0]].spec.bytes() > 0;
    Require(one.launches.empty() != writes, "every output but an empty one or a view is written");
    for (const Launch& launch : many.launches) {
      Require(std::ranges::count(one.launches, launch.program, &Launch::program) > 0,
              "a batch needs no program that one job does not");
    }
  }
}

void CheckParts(const Pipeline& pipeline, const std::vector<RequestInput>& inputs) {
  std::vector<std::string> known;
  known.reserve(inputs.size());
  for (const RequestInput& input : inputs) known.push_back(input.name);
  const absl::StatusOr<std::vector<PipelinePart>> parts = SplitAtCalls(pipeline, known);
  if (!parts.ok()) return CheckError(parts.status());
  Require(parts->back().call() == nullptr, "the last part is no call");
  for (const PipelinePart& part : *parts) {
    for (const std::string& name : part.inputs) {
      Require(std::ranges::count(known, name) == 1, "a part reads only what exists");
    }
    if (part.call() != nullptr) {
      Require(part.pipeline.outputs.size() == part.pipeline.steps.size(), "a call gives each step");
    }
    known.insert(known.end(), part.pipeline.outputs.begin(), part.pipeline.outputs.end());
  }
}

}  // namespace

void CheckPlanning(const Pipeline& pipeline, const std::vector<RequestInput>& inputs, int variant) {
  if (HasCalls(pipeline)) return CheckParts(pipeline, inputs);
  const Limits limits = LooseLimits();
  const absl::StatusOr<RequestPlan> plan =
      PlanPipeline(pipeline, inputs, limits, (variant & 1) == 0);
  if (!plan.ok()) return CheckError(plan.status());
  CheckGraph(plan->graph, DeviceOf(variant), limits);
}

void CheckPlanning(const ModelFile& model, int variant) {
  if (HasCalls(model.pipeline)) return;
  const Limits limits = LooseLimits();
  const absl::StatusOr<Graph> graph = ImportModel(model, PlanSizeCheck(limits));
  if (!graph.ok()) return CheckError(graph.status());
  const CompiledGraph compiled = CompileGraph(*graph, (variant & 1) == 0);
  CheckGraph(compiled.fold, DeviceOf(variant), limits);
  CheckGraph(compiled.run, DeviceOf(variant), limits);
}

void CheckPlanning(const std::function<absl::StatusOr<Stage>(GraphBuilder::SizeCheck)>& lower,
                   int variant) {
  const Limits limits = LooseLimits();
  absl::StatusOr<Stage> stage = lower(PlanSizeCheck(limits));
  while (stage.ok()) {
    const CompiledGraph compiled = CompileGraph(stage->graph, (variant & 1) == 0);
    CheckGraph(compiled.fold, DeviceOf(variant), limits);
    CheckGraph(compiled.run, DeviceOf(variant), limits);
    if (!stage->next) return;
    const TensorSpec& question = stage->graph.output_spec(0);
    const std::vector<Scalar> ones(question.elements(), int64_t{1});
    stage = stage->next(Tensor::FromScalars(question, ones).value().bytes);
  }
  CheckError(stage.status());
}

}  // namespace opserve::fuzz
