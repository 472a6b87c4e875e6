// What the passes make of a graph. tests/integration/server_graph_test.cc checks their bytes.

#include "graph/builder.h"
#include "graph/compile.h"
#include "graph/memory_plan.h"
#include "tests/graph/graphs.h"

namespace opserve::testing {
namespace {

using ::testing::ElementsAre;

constexpr Layout kNhwc = Layout::kNhwc;

CompiledGraph Compile(const Pipeline& pipeline, const std::vector<Graph::Value>& inputs,
                      bool fuse = true) {
  return CompileGraph(Import(pipeline, inputs).value(), fuse);
}

std::vector<std::string> NamesOfKind(const Graph& graph, ValueKind kind) {
  std::vector<std::string> names;
  for (const Graph::Value& value : graph.values) {
    if (value.kind == kind) names.push_back(value.name);
  }
  return names;
}

TEST(Passes, DeadStepsGo) {
  const Pipeline pipeline{
      {ToF32("x", "dead"), ToF32("dead", "too"), {SoftmaxOptions{}, {"x"}, "y"}}, {}};
  EXPECT_EQ(NodesOf(Compile(pipeline, {F32("x", {4})}, /*fuse=*/false).run), "softmax");
}

TEST(Passes, ABatchHasOneSetOfWeightsAndOfAllThatTheyComeFromOrLeadTo) {
  const Pipeline pipeline{{ToF32("w", "wide"),
                           {DepthwiseConvOptions{}, {"x", "wide"}, "filtered"},
                           {AddOptions{}, {"filtered", "skip"}, "y"},
                           ToF32("w", "copy"),
                           ToF32("kept", "from_kept")},
                          {"y", "copy", "from_kept"}};
  const Graph run = Compile(pipeline, {F32("x", {1, 2, 8, 8}), F32("w", {2, 1, 3, 3}),
                                       F32("skip", {6}), F32("kept", {3}, ValueKind::kCommon)})
                        .run;
  EXPECT_THAT(NamesOfKind(run, ValueKind::kCommon),
              ElementsAre("w", "kept", "wide", "copy", "from_kept"));
  EXPECT_THAT(NamesOfKind(run, ValueKind::kPerJob), ElementsAre("x", "skip", "filtered", "y"));
}

TEST(Passes, APadBecomesABorderIfNothingElseReadsIt) {
  Pipeline pipeline{{{Border(), {"x"}, "padded"}, {DepthwiseConvOptions{}, {"padded", "w"}, "y"}},
                    {}};
  const std::vector inputs{F32("x", {1, 2, 8, 8}), F32("w", {2, 1, 3, 3})};
  EXPECT_EQ(NodesOf(Compile(pipeline, inputs).run), "depthwise_conv");
  EXPECT_EQ(NodesOf(Compile(pipeline, inputs, /*fuse=*/false).run), "pad depthwise_conv");
  pipeline.outputs = {"padded", "y"};
  EXPECT_EQ(NodesOf(Compile(pipeline, inputs).run), "pad depthwise_conv");
}

TEST(Passes, ASumBecomesAnEpilogueUnlessItBroadcasts) {
  const auto nodes = [](std::vector<std::string> terms, Graph::Value other) {
    const Pipeline pipeline{
        {{ConvOptions{}, {"x", "w"}, "mixed"}, {AddOptions{}, std::move(terms), "y"}}, {}};
    return NodesOf(
        Compile(pipeline, {F32("x", {1, 2, 8, 8}), F32("w", {2, 2, 1, 1}), std::move(other)}).run);
  };
  const Graph::Value alike = F32("other", {1, 2, 8, 8});
  EXPECT_EQ(nodes({"mixed", "other"}, alike), "conv+");
  EXPECT_EQ(nodes({"other", "mixed"}, alike), "conv+");
  EXPECT_EQ(nodes({"mixed", "mixed"}, alike), "conv add");
  EXPECT_EQ(nodes({"mixed", "other"}, F32("other", {8})), "conv add");
  EXPECT_EQ(nodes({"mixed", "other"}, F32("other", {1, 2, 8, 8}, ValueKind::kCommon)), "conv add");
}

TEST(Passes, StepsBetweenTransposesChangeTheirLayout) {
  Pipeline pipeline{{{TransposeOptions{{0, 2, 3, 1}}, {"x"}, "last"},
                     {PointwiseConvOptions{.layout = kNhwc}, {"last", "w"}, "mixed"},
                     ToF32("mixed", "copy"),
                     {TransposeOptions{{0, 3, 1, 2}}, {"copy"}, "y"}},
                    {}};
  const std::vector inputs{F32("x", {1, 8, 5, 5}), F32("w", {16, 8})};
  const Graph run = Compile(pipeline, inputs).run;
  ASSERT_EQ(NodesOf(run), "pointwise_conv convert identity");
  EXPECT_EQ(OptionsOf<PointwiseConvOptions>(*run.nodes[0].op)->layout, Layout::kNchw);
  pipeline.outputs = {"mixed", "y"};
  EXPECT_EQ(NodesOf(Compile(pipeline, inputs).run), "transpose pointwise_conv convert transpose");
}

TEST(Passes, ConstantsAreFoldedAndPackedAheadOfTheRun) {
  const Pipeline pipeline{
      {{MulOptions{}, {"w", "gain"}, "scaled"}, {ConvOptions{}, {"x", "scaled"}, "y"}}, {}};
  const auto compile = [&](ValueKind kind) {
    return Compile(pipeline,
                   {F32("x", {1, 2, 8, 8}), F32("w", {4, 2, 3, 3}, kind), F32("gain", {}, kind)});
  };
  const CompiledGraph model = compile(ValueKind::kConstant);
  EXPECT_EQ(NodesOf(model.fold), "mul transpose");
  EXPECT_EQ(NodesOf(model.run), "conv");
  ASSERT_EQ(model.run.input_count, 2);
  EXPECT_EQ(model.run.values[1].spec.shape, (Shape{4, 3, 3, 2}));
  EXPECT_EQ(NodesOf(compile(ValueKind::kCommon).run), "mul conv");
}

// Gives x and its first row.
class TwoOutputOp : public Op {
 public:
  absl::string_view name() const override { return "two"; }
  std::span<const OperandInfo> signature() const override {
    return InfoOf(Operation(SoftmaxOptions{})).operands;
  }
  std::string Key() const override { return "two"; }
  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector<TensorSpec>{*operands[0], {DType::kF32, {operands[0]->shape[1]}}};
  }
  std::vector<Dims> InferLengths(std::span<const Dims> operands) const override {
    return {operands[0], {operands[0][1]}};
  }
  absl::StatusOr<LaunchPlan> Plan(const Invocation&, const DeviceTraits&) const override {
    return LaunchPlan{};
  }
};

TEST(Passes, ANodeWithSeveralOutputsLivesIfOneIsRead) {
  GraphBuilder builder(AnySize);
  ASSERT_OK(builder.AddInput(F32("x", {2, 3})));
  const std::vector<std::string> both{"all", "row"};
  const std::vector<std::string> y{"y"};
  ASSERT_OK(builder.AddNode({"", std::make_shared<TwoOutputOp>(), {0}}, both));
  ASSERT_OK(builder.AddNode({"", MakeOp(SoftmaxOptions{}), {builder.Find("row").value()}}, y));
  Graph graph = std::move(builder).Take();
  ASSERT_OK(SelectOutputs(y, graph));
  const Graph run = CompileGraph(graph, /*fuse=*/true).run;
  EXPECT_EQ(NodesOf(run), "two softmax");
  EXPECT_EQ(run.nodes[1].inputs[0], run.nodes[0].outputs[1]);
  const MemoryPlan memory = PlanMemory(run, std::vector<LaunchPlan>(2), /*jobs=*/1);
  EXPECT_THAT(memory.arena_bytes, ElementsAre(24, 12));  // The unread one is written all the same.
  EXPECT_EQ(BindGraph(run, std::vector<TensorSpec>{{DType::kF32, {4, 9}}})->output_spec(0).shape,
            Shape{9});
}

}  // namespace
}  // namespace opserve::testing
