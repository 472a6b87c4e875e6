#include "server/plan/planner.h"

#include "opserve/errors.h"
#include "server/plan/pipeline_planner.h"
#include "server/plan/planner.h"
#include "server/plan/schedule.h"
#include "tests/graph/graphs.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

const RequestInput kX{"x", {DType::kF32, {1, 2, 8, 8}}};
const PadOptions kBorder = Border();

absl::StatusOr<RequestPlan> Build(const Pipeline& pipeline, const Limits& limits = {}) {
  return PlanPipeline(pipeline, std::vector{kX}, limits, /*fuse=*/false);
}

TEST(Planner, RefusalsNameTheirFlags) {
  const Pipeline pipeline{{{kBorder, {"x"}, "big"}, {ReduceMeanOptions{}, {"big"}, "y"}}, {}};
  EXPECT_THAT(Build(pipeline, {.max_steps = 1}),
              FailsWith(StatusCode::kResourceExhausted, "--max_steps=1"));
  EXPECT_OK(Build(pipeline, {.max_tensor_bytes = 800}));
  const absl::Status refused = Build(pipeline, {.max_tensor_bytes = 799}).status();
  EXPECT_EQ(refused.message(),
            "step 1 \"big\": pad: y [1,2,10,10] takes 800 bytes, over the limit "
            "--max_tensor_bytes=799");
  EXPECT_EQ(ReasonOf(refused), Reason::kLimitExceeded);
  EXPECT_THAT(Build(pipeline, {.max_allocation_bytes = 799}),
              FailsWith(StatusCode::kResourceExhausted, "largest allocation"));
}

TEST(Schedule, TheLargestTensorCapsABatchThoughItIsAnIntermediate) {
  const Pipeline pipeline{{{kBorder, {"x"}, "big"}, ToF32("big", "copy")}, {}};
  const Graph graph = Build(pipeline).value().graph;
  ASSERT_OK_AND_ASSIGN(const Schedule single, MakeSchedule(graph, 1, {}, {}));
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_batch_size = 7}), 7);
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_batch_bytes = 4000}), 5);
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_batch_bytes = 1}), 1);
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_allocation_bytes = 2400}), 3);
  EXPECT_EQ(BatchCapacity(graph, single, {.max_narrow_elements = 400}, {}), 2);
}

TEST(Planner, GivesOneGraphForEqualRequestsOnly) {
  Planner planner({}, /*fuse=*/true);
  const auto graph = [&](const PadOptions& options, const RequestInput& x) {
    return planner.PlanOf(Pipeline{{{options, {"x"}, "y"}}, {}}, std::vector{x}).value();
  };
  const auto filled = [](Scalar value) {
    PadOptions options = kBorder;
    options.value = value;
    return options;
  };
  const auto first = graph(kBorder, kX);
  EXPECT_EQ(graph(kBorder, kX), first);
  EXPECT_NE(graph(kBorder, {"x", kX.spec, /*stored=*/true}), first);
  EXPECT_NE(graph(kBorder, {"x", {DType::kF32, {2, 1, 8, 8}}}), first);
  EXPECT_NE(graph(kBorder, {"x", {DType::kS32, kX.spec.shape}}), first);
  EXPECT_NE(graph(filled(0.0), kX), graph(filled(-0.0), kX));
  EXPECT_NE(graph(kBorder, {"x", {DType::kU8, kX.spec.shape, {{0.5F}}}}),
            graph(kBorder, {"x", {DType::kU8, kX.spec.shape, {{0.25F}}}}));
}

TEST(Planner, ForgetsTheLeastRecentlyUsedGraph) {
  Planner planner({.max_plans = 2}, /*fuse=*/true);
  const auto graph = [&](int64_t length) {
    const std::vector<RequestInput> inputs{{"x", {DType::kU8, {length}}}};
    return planner.PlanOf(Pipeline{{ToF32("x", "y")}, {}}, inputs).value();
  };
  const auto one = graph(1);
  const auto two = graph(2);
  graph(1);
  graph(3);
  EXPECT_EQ(planner.cached(), 2);
  EXPECT_EQ(graph(1), one);
  EXPECT_NE(graph(2), two);
}

TEST(PipelinePlanner, CompilesOnceAndBindsForEachShape) {
  ModelFile file;
  file.inputs = {{"x", {DType::kF32, {-1, -1}}}};
  file.pipeline.steps = {ToF32("x", "y")};
  PipelinePlanner planner("model", ImportModel(file, AnySize).value(), {}, {}, /*fuse=*/true);
  const auto plan = [&](Shape shape) {
    return planner.PlanOf(std::vector<RequestInput>{{"x", {DType::kF32, std::move(shape)}}}, {})
        .value();
  };
  EXPECT_EQ(plan({2, 3}), plan({2, 3}));
  EXPECT_EQ(plan({4, 5})->graph.output_spec(0).shape, (Shape{4, 5}));
  EXPECT_EQ(plan({4, 5})->constants, plan({2, 3})->constants);
}

}  // namespace
}  // namespace opserve::testing
