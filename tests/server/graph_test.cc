#include "server/plan/graph.h"

#include "opserve/errors.h"
#include "server/plan/planner.h"
#include "server/plan/schedule.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

const GraphInput kX{"x", {DType::kF32, {1, 2, 8, 8}}};
const GraphInput kWeights{"w", {DType::kF32, {2, 1, 3, 3}}};
const PadOptions kBorder{.before = {0, 0, 1, 1}, .after = {0, 0, 1, 1}};

Step ToF32(std::string input, std::string output) {
  return {ConvertOptions{.y_dtype = DType::kF32}, {std::move(input)}, std::move(output)};
}

absl::StatusOr<Graph> Build(const Pipeline& pipeline, const std::vector<GraphInput>& inputs = {kX},
                            const Limits& limits = {}, bool fuse = false) {
  return BuildGraph(pipeline, inputs, limits, fuse);
}

std::vector<std::string> SharedNames(const Graph& graph) {
  std::vector<std::string> names;
  for (const Graph::Value& value : graph.values) {
    if (value.shared) names.push_back(value.name);
  }
  return names;
}

TEST(Graph, RefusesBrokenPipelines) {
  const Step bad_pad{PadOptions{.before = {1}, .after = {1}}, {"a"}, "b"};
  const std::vector<std::pair<Pipeline, std::string>> cases = {
      {{}, "no steps"},
      {{{ToF32("z", "y")}, {}}, "x is \"z\", which is neither"},
      {{{ToF32("b", "a"), ToF32("x", "b")}, {}}, "step 1 \"a\": convert: x is \"b\""},
      {{{ToF32("x", "x")}, {}}, "two tensors are named \"x\""},
      {{{ToF32("x", ""), ToF32("x", "b")}, {}}, "needs a name"},
      {{{ToF32("x", "a")}, {"b"}}, "the output \"b\" is neither"},
      {{{ToF32("x", "a")}, {"a", "a"}}, "twice"},
      {{{{ConvertOptions{}, {"x", "x"}, "y"}}, {}}, "at most 1 inputs"},
      {{{{ConvertOptions{.y_dtype = DType::kU8}, {}, "y"}}, {}}, "x"},
      {{{ToF32("x", "a"), bad_pad}, {"a"}}, "step 2 \"b\": pad: "},  // Though nothing needs it.
  };
  for (const auto& [pipeline, message] : cases) {
    EXPECT_THAT(Build(pipeline), FailsWith(StatusCode::kInvalidArgument, message));
  }
}

TEST(Graph, ALoneStepFailsWithJustItsOperatorsMessage) {
  const PadOptions options{.before = {1}, .after = {1}};
  EXPECT_EQ(Build({{{options, {"x"}, "y"}}, {}}).status(), OutputOf(options, {kX.spec}).status());
}

TEST(Graph, RefusalsNameTheirFlags) {
  const Pipeline pipeline{{{kBorder, {"x"}, "big"}, {ReduceMeanOptions{}, {"big"}, "y"}}, {}};
  EXPECT_THAT(Build(pipeline, {kX}, {.max_steps = 1}),
              FailsWith(StatusCode::kResourceExhausted, "--max_steps=1"));
  EXPECT_OK(Build(pipeline, {kX}, {.max_tensor_bytes = 800}));
  const absl::Status refused = Build(pipeline, {kX}, {.max_tensor_bytes = 799}).status();
  EXPECT_EQ(refused.message(),
            "step 1 \"big\": pad: y [1,2,10,10] takes 800 bytes, over the limit "
            "--max_tensor_bytes=799");
  EXPECT_EQ(ReasonOf(refused), Reason::kLimitExceeded);
  EXPECT_THAT(Build(pipeline, {kX}, {.max_allocation_bytes = 799}),
              FailsWith(StatusCode::kResourceExhausted, "largest allocation"));
}

TEST(Graph, KeepsNeitherDeadStepsNorViews) {
  const Pipeline pipeline{{ToF32("x", "dead"),
                           ToF32("dead", "dead_too"),
                           {ReshapeOptions{{-1}}, {"x"}, "flat"},
                           ToF32("flat", "a"),
                           {ReshapeOptions{{2, -1}}, {"a"}, "y"}},
                          {}};
  ASSERT_OK_AND_ASSIGN(const Graph graph, Build(pipeline));
  ASSERT_EQ(graph.nodes.size(), 1);
  EXPECT_EQ(graph.nodes[0].inputs[0], 0);
  EXPECT_EQ(graph.nodes[0].operands[0]->shape, Shape{128});
  EXPECT_EQ(graph.outputs[0].value, graph.nodes[0].output);
  EXPECT_EQ(graph.outputs[0].spec.shape, (Shape{2, 64}));
}

TEST(Graph, SharesWeightsAndAllThatTheyComeFromOrLeadTo) {
  const Pipeline pipeline{{ToF32("w", "wide"),
                           {DepthwiseConvOptions{}, {"x", "wide"}, "y"},
                           ToF32("w", "copy"),
                           ToF32("kept", "from_kept")},
                          {"y", "copy", "from_kept"}};
  ASSERT_OK_AND_ASSIGN(const Graph graph, Build(pipeline, {kX, kWeights, {"kept", kX.spec, true}}));
  EXPECT_THAT(SharedNames(graph), ::testing::ElementsAre("w", "kept", "wide", "copy", "from_kept"));
}

TEST(Graph, FusesOnlyAResultThatNothingElseReads) {
  Pipeline pipeline{{{kBorder, {"x"}, "padded"}, {DepthwiseConvOptions{}, {"padded", "w"}, "y"}},
                    {}};
  const auto nodes = [&](bool fuse) {
    return Build(pipeline, {kX, kWeights}, {}, fuse)->nodes.size();
  };
  EXPECT_EQ(nodes(true), 1);
  EXPECT_EQ(nodes(false), 2);
  pipeline.outputs = {"padded", "y"};
  EXPECT_EQ(nodes(true), 2);
}

TEST(Schedule, AChainNeedsTwoBuffersBesideItsOutput) {
  Pipeline pipeline;
  for (int i = 0; i < 20; ++i) {
    pipeline.steps.push_back(ToF32(i == 0 ? "x" : std::to_string(i - 1), std::to_string(i)));
  }
  ASSERT_OK_AND_ASSIGN(const Graph graph, Build(pipeline));
  ASSERT_OK_AND_ASSIGN(const Schedule schedule, MakeSchedule(graph, 3, {}, {}));
  EXPECT_THAT(schedule.slot_bytes, ::testing::ElementsAre(3 * 512, 3 * 512, 3 * 512));
}

TEST(Schedule, AValueKeepsItsBufferUntilItsLastReader) {
  const Pipeline pipeline{{ToF32("x", "kept"), ToF32("kept", "a"), ToF32("a", "b"), ToF32("b", "c"),
                           ToF32("c", "y"), ToF32("kept", "z")},
                          {"y", "z"}};
  ASSERT_OK_AND_ASSIGN(const Graph graph, Build(pipeline));
  ASSERT_OK_AND_ASSIGN(const Schedule schedule, MakeSchedule(graph, 1, {}, {}));
  EXPECT_THAT(schedule.slot_of, ::testing::ElementsAre(Schedule::kNoSlot, 0, 1, 2, 1, 3, 4));
}

TEST(Schedule, TheLargestTensorCapsABatchThoughItIsAnIntermediate) {
  const Pipeline pipeline{{{kBorder, {"x"}, "big"}, ToF32("big", "copy")}, {}};
  ASSERT_OK_AND_ASSIGN(const Graph graph, Build(pipeline));
  ASSERT_OK_AND_ASSIGN(const Schedule single, MakeSchedule(graph, 1, {}, {}));
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_batch_size = 7}), 7);
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_batch_bytes = 4000}), 5);
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_batch_bytes = 1}), 1);
  EXPECT_EQ(BatchCapacity(graph, single, {}, {.max_allocation_bytes = 2400}), 3);
  EXPECT_EQ(BatchCapacity(graph, single, {.max_narrow_elements = 400}, {}), 2);
}

TEST(Planner, GivesOneGraphForEqualRequestsOnly) {
  Planner planner({}, /*fuse=*/true);
  const auto graph = [&](const PadOptions& options, const GraphInput& x) {
    return planner.GraphOf(Pipeline{{{options, {"x"}, "y"}}, {}}, std::vector{x}).value();
  };
  const auto filled = [](Scalar value) {
    PadOptions options = kBorder;
    options.value = value;
    return options;
  };
  const auto first = graph(kBorder, kX);
  EXPECT_EQ(graph(kBorder, kX), first);
  EXPECT_NE(graph(kBorder, {"x", kX.spec, /*resident=*/true}), first);
  EXPECT_NE(graph(kBorder, {"x", {DType::kF32, {2, 1, 8, 8}}}), first);
  EXPECT_NE(graph(kBorder, {"x", {DType::kS32, kX.spec.shape}}), first);
  EXPECT_NE(graph(filled(0.0), kX), graph(filled(-0.0), kX));
  EXPECT_NE(graph(kBorder, {"x", {DType::kU8, kX.spec.shape, {{0.5F}}}}),
            graph(kBorder, {"x", {DType::kU8, kX.spec.shape, {{0.25F}}}}));
}

TEST(Planner, ForgetsTheLeastRecentlyUsedGraph) {
  Planner planner({.max_plans = 2}, /*fuse=*/true);
  const auto graph = [&](int64_t length) {
    const std::vector<GraphInput> inputs{{"x", {DType::kU8, {length}}}};
    return planner.GraphOf(Pipeline{{ToF32("x", "y")}, {}}, inputs).value();
  };
  const auto one = graph(1);
  const auto two = graph(2);
  graph(1);
  graph(3);
  EXPECT_EQ(planner.cached(), 2);
  EXPECT_EQ(graph(1), one);
  EXPECT_NE(graph(2), two);
}

}  // namespace
}  // namespace opserve::testing
