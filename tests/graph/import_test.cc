#include "graph/compile.h"
#include "tests/graph/graphs.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

TEST(Import, RefusesBrokenPipelines) {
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
      {{{{ConvertOptions{.y_dtype = DType::kU8}, {}, "y"}}, {}}, "convert: x is required"},
      {{{ToF32("x", "a"), bad_pad}, {"a"}}, "step 2 \"b\": pad: "},  // Though nothing needs it.
  };
  for (const auto& [pipeline, message] : cases) {
    EXPECT_THAT(Import(pipeline, {F32("x", {2, 8})}),
                FailsWith(StatusCode::kInvalidArgument, message));
  }
}

TEST(Import, ALoneStepFailsWithJustItsOperatorsMessage) {
  const PadOptions options{.before = {1}, .after = {1}};
  const Graph::Value x = F32("x", {2, 8});
  EXPECT_EQ(Import({{{options, {"x"}, "y"}}, {}}, {x}).status(),
            OutputOf(options, {x.spec}).status());
}

// x [-1,3,-1,-1] gets a border, and is then averaged over its height.
absl::StatusOr<Graph> OpenModel(PadMode mode) {
  PadOptions border = Border();
  border.mode = mode;
  ModelFile file;
  file.inputs = {{"x", {DType::kF32, {-1, 3, -1, -1}}}};
  file.pipeline.steps = {{border, {"x"}, "padded"}, {ReduceMeanOptions{{{{2}}}}, {"padded"}, "y"}};
  return ImportModel(file, AnySize);
}

TEST(Import, OpenLengthsAreFollowedThroughTheSteps) {
  ASSERT_OK_AND_ASSIGN(const Graph graph, OpenModel(PadMode::kConstant));
  const Dims& x = graph.values[0].dims;
  EXPECT_FALSE(x[2] == x[3]);
  EXPECT_EQ(graph.values[graph.outputs[0].value].dims, (Dims{x[0], 3, x[3] + 2}));
}

TEST(Import, FindsExampleLengthsThatSuitTheSteps) {
  const auto example = [](Shape shape, const Operation& operation) {
    ModelFile file;
    file.inputs = {{"x", {DType::kF32, std::move(shape)}}};
    file.pipeline.steps = {{operation, {"x"}, "y"}};
    return ImportModel(file, AnySize).value().values[0].spec.shape;
  };
  const SliceOptions crop{.starts = {2, 2, 0}, .ends = {9, 9, 3}};
  EXPECT_EQ(example({-1, -1, 3}, SoftmaxOptions{}), (Shape{1, 32, 3}));
  EXPECT_EQ(example({-1, -1, 3}, crop), (Shape{32, 32, 3}));
  EXPECT_EQ(example({-1}, ReshapeOptions{{-1, 2}}), Shape{32});
  EXPECT_EQ(example({1, -1}, ReshapeOptions{{-1, 3, 3}}), (Shape{1, 720}));
  // The result is empty with less, and the model's programs would not be built.
  EXPECT_EQ(example({1, -1}, SliceOptions{.starts = {0, 100}, .ends = {1, 200}}), (Shape{1, 224}));
  EXPECT_EQ(example({1, -1}, SliceOptions{.starts = {0, 5}, .ends = {1, 5}}), (Shape{1, 32}));
}

TEST(Import, OneCompiledGraphBindsToAnyLengths) {
  ASSERT_OK_AND_ASSIGN(const Graph graph, OpenModel(PadMode::kReflect));
  const Graph run = CompileGraph(graph, /*fuse=*/true).run;
  const auto bind = [&](Shape shape) {
    return BindGraph(run, std::vector<TensorSpec>{{DType::kF32, std::move(shape)}});
  };
  EXPECT_EQ(bind({5, 3, 7, 9})->output_spec(0).shape, (Shape{5, 3, 11}));
  EXPECT_EQ(bind({1, 3, 2, 400})->output_spec(0).shape, (Shape{1, 3, 402}));
  EXPECT_THAT(bind({1, 3, 0, 4}), FailsWith(StatusCode::kInvalidArgument, "\"padded\": pad: "));
}

}  // namespace
}  // namespace opserve::testing
