// Each way to ask for a result.
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/integration/fixture.h"

namespace opserve::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ClientCalls = ServerTest;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

Tensor Floats(Shape shape, std::vector<float> values) {
  return Tensor::Of<float>(std::move(shape), std::move(values));
}

// Each operator by its own RPC, and as a step.
TEST_F(ClientCalls, EveryOperator) {
  const Client& c = client();
  const Tensor x = Floats({1, 1, 2, 2}, {1, 2, 3, 4});
  const Tensor w = Floats({1, 1, 1, 1}, {2});
  const Tensor p = Floats({1, 1}, {3});
  const Tensor b = Floats({1}, {10});
  const Tensor pb = Floats({1}, {100});
  const Expr e = x;
  const auto check = [&](const absl::StatusOr<Tensor>& y, const Expr& step, const Tensor& want) {
    ASSERT_OK(y);
    EXPECT_EQ(*y, want);
    ASSERT_OK_AND_ASSIGN(const Response response, c.Run(step.ToRequest()));
    EXPECT_EQ(response.Get("y").value(), want);
  };
  const PadOptions pad{.before = {0, 0, -1, 1}, .after = {0, 0, 0, 0}, .value = 9};
  check(c.Pad(x, pad), e.Pad(pad), Floats({1, 1, 1, 3}, {9, 3, 4}));
  check(c.ReduceMean(x, {.axes = {{2, 3}}, .keep_dims = true}),
        e.ReduceMean({.axes = {{2, 3}}, .keep_dims = true}), Floats({1, 1, 1, 1}, {2.5}));
  check(c.ReduceSum(x), e.ReduceSum(), Floats({}, {10}));
  check(c.ReduceSum(x, {.axes = {{0}}}), e.ReduceSum({.axes = {{0}}}),
        Floats({1, 2, 2}, {1, 2, 3, 4}));
  check(c.ReduceSumSquare(x, {.axes = Shape()}), e.ReduceSumSquare({.axes = Shape()}),
        Floats({1, 1, 2, 2}, {1, 4, 9, 16}));
  check(c.DepthwiseConv(x, w, b, {.stride = {2, 1}}), e.DepthwiseConv(w, b, {.stride = {2, 1}}),
        Floats({1, 1, 1, 2}, {12, 14}));
  check(c.Convert(x, {.y_dtype = DType::kU8, .y_scale = {0.5}, .y_zero_point = {7}}),
        e.Convert({.y_dtype = DType::kU8, .y_scale = {0.5}, .y_zero_point = {7}}),
        Tensor::Of<uint8_t>({1, 1, 2, 2}, {9, 11, 13, 15}, {{0.5}, {7}}));
  check(c.PointwiseConv(x, p), e.PointwiseConv(p), Floats({1, 1, 2, 2}, {3, 6, 9, 12}));
  check(c.SeparableConv(x, w, {}, p, pb), e.SeparableConv(w, {}, p, pb),
        Floats({1, 1, 2, 2}, {106, 112, 118, 124}));
  check(c.Conv(x, x, b), e.Conv(x, b), Floats({1, 1, 1, 1}, {40}));
  check(c.Transpose(x), e.Transpose(), Floats({2, 2, 1, 1}, {1, 3, 2, 4}));
  check(c.Reshape(x, {.shape = {-1}}), e.Reshape({.shape = {-1}}), Floats({4}, {1, 2, 3, 4}));
  check(c.Resize(x, {.size = {1, 1}}), e.Resize({.size = {1, 1}}), Floats({1, 1, 1, 1}, {2.5}));
  check(c.Transpose(Floats({0, 3}, {})), Expr(Floats({0, 3}, {})).Transpose(), Floats({3, 0}, {}));
}

TEST_F(ClientCalls, Arithmetic) {
  const Tensor a = Floats({2}, {1, -5});
  const Tensor b = Floats({2, 1}, {2, 3});
  EXPECT_EQ(client().Add(a, b, {.activation = Activation::kRelu}).value(),
            Floats({2, 2}, {3, 0, 4, 0}));
  EXPECT_EQ(client().Mul(a, b).value(), Floats({2, 2}, {2, -10, 3, -15}));
  const Expr x = Expr::Placeholder("x");
  ASSERT_OK_AND_ASSIGN(const Response response, client().Run((b + x * x).ToRequest().With("x", a)));
  EXPECT_EQ(response.Get("y").value(), Floats({2, 2}, {3, 27, 4, 28}));
}

TEST_F(ClientCalls, ListsOfTensorsKeepTheirOrder) {
  // More than ten, since "x10" sorts before "x2".
  std::vector<Input> parts;
  std::vector<float> values;
  for (int i = 0; i < 12; ++i) parts.emplace_back(Floats({1}, {values.emplace_back(i)}));
  EXPECT_EQ(client().Concat(parts, {.axis = 0}).value(), Floats({12}, values));

  const Tensor a = Floats({1, 1}, {1});
  const Tensor b = Floats({1, 2}, {2, 3});
  EXPECT_EQ(client().Concat({a, b}, {.axis = 1}).value(), Floats({1, 3}, {1, 2, 3}));
  ASSERT_OK_AND_ASSIGN(const Response response,
                       client().Run(Expr::Concat({b, a, b}, {.axis = 1}).ToRequest()));
  EXPECT_EQ(response.Get("y").value(), Floats({1, 5}, {2, 3, 1, 2, 3}));
  EXPECT_THAT(client().Concat({}, {.axis = 1}), FailsWith(kInvalid, "concat: x is required"));
  EXPECT_THAT(client().Concat({a, {}, b}, {.axis = 1}),
              FailsWith(kInvalid, "concat: x1 is required"));
}

TEST_F(ClientCalls, BadRequestsNameTheirCause) {
  const Tensor x = Floats({1, 1, 1, 1}, {1});
  EXPECT_THAT(client().DepthwiseConv(x, {}), FailsWith(kInvalid, "weights is required"));
  EXPECT_THAT(client().DepthwiseConv(x, x, {}, {.stride = {}}),
              FailsWith(kInvalid, "stride is empty"));
  EXPECT_THAT(client().Transpose(Floats({3}, {1})), FailsWith(kInvalid, "x holds 4 bytes"));
  EXPECT_THAT(client().Apply(TransposeOptions{}, {x, x}), FailsWith(kInvalid, "at most 1"));
  EXPECT_THAT(client().Run({}), FailsWith(kInvalid, "either steps or a model"));
  EXPECT_THAT(client().Run(Expr(x).Reshape({.shape = {5}}).Named("flat").Transpose().ToRequest()),
              FailsWith(kInvalid, "flat"));
  EXPECT_THAT(client().Run(Expr(x).Named("a").PointwiseConv(Expr(x).Named("a")).ToRequest()),
              FailsWith(kInvalid, "given to two"));
  EXPECT_EQ(ReasonOf(client().Run({.model = "none"}).status()), Reason::kModelNotFound);
}

TEST_F(ClientCalls, APipelineComputesASharedStepOnce) {
  const Expr flipped = Expr::Placeholder("x").Transpose();
  const Request request = Expr::ToRequest(
      {flipped.Reshape({.shape = {4}}).Named("transpose_1"), flipped.ReduceSum().Named("sum")});
  EXPECT_THAT(request.pipeline.steps,
              ElementsAre(Field(&Step::output, "transpose_2"), Field(&Step::output, "transpose_1"),
                          Field(&Step::output, "sum")));
  Execution execution;
  ASSERT_OK_AND_ASSIGN(
      const Response response,
      client().Run(request.With("x", Floats({2, 2}, {1, 2, 3, 4})), {.execution = &execution}));
  ASSERT_EQ(response.outputs.size(), 2);
  EXPECT_EQ(response.outputs[0].tensor, Floats({4}, {1, 3, 2, 4}));
  EXPECT_EQ(response.Get("sum").value(), Floats({}, {10}));
  EXPECT_THAT(response.Get("z"), FailsWith(absl::StatusCode::kNotFound, "transpose_1, sum"));
  EXPECT_EQ(execution.batch_size, 1);
}

TEST_F(ClientCalls, ModelsAndInfo) {
  const std::filesystem::path models =
      std::filesystem::path(::testing::TempDir()) / absl::StrCat("opserve-models-", getpid());
  std::filesystem::create_directories(models / "total");
  std::ofstream(models / "total/model.txtpb") << R"(
      format_version: 1
      inputs { name: "x" dtype: DTYPE_F32 shape: [-1, 2] }
      steps { output: "y" reduce_sum { x { ref: "x" } axes { values: 1 } } })";
  StartServer({"--models=" + models.string(), "--max_steps=77"});
  std::filesystem::remove_all(models);

  EXPECT_OK(client().CheckHealth());
  ASSERT_OK_AND_ASSIGN(const ServerInfo info, client().GetInfo());
  EXPECT_THAT(info.models, ElementsAre("total"));
  EXPECT_EQ(info.limits.at("max_steps"), 77);
  EXPECT_THAT(server().device(), ::testing::HasSubstr(info.devices.at(0).name));
  ASSERT_OK_AND_ASSIGN(const ModelInfo model, client().GetModel("total"));
  EXPECT_EQ(model.inputs.at(0).spec, (TensorSpec{DType::kF32, {-1, 2}}));
  ASSERT_OK_AND_ASSIGN(
      const Response response,
      client().Run({.model = "total", .inputs = {{"x", Floats({2, 2}, {1, 2, 3, 4})}}}));
  EXPECT_EQ(response.Get("y").value(), Floats({2}, {3, 7}));
}

TEST_F(ClientCalls, FuturesFromManyThreads) {
  const Client& c = client();
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&c, t] {
      std::vector<std::future<absl::StatusOr<Tensor>>> futures;
      for (int i = 0; i < 50; ++i) {
        futures.push_back(c.ApplyAsync(ReduceSumOptions{}, {Floats({2}, {1.F * t, 10.F * i})}));
      }
      for (int i = 0; i < 50; ++i) {
        ASSERT_OK_AND_ASSIGN(const Tensor y, futures[i].get());
        EXPECT_EQ(y, Floats({}, {t + 10.F * i}));
      }
    });
  }
}

TEST_F(ClientCalls, CallbacksRunOnTheClientsThreadAndMayCallAgain) {
  const Client& c = client();
  const std::thread::id caller = std::this_thread::get_id();
  std::promise<absl::StatusOr<Response>> second;
  c.ApplyAsync(TransposeOptions{}, {Floats({3}, {1})}, {}, [&](const absl::StatusOr<Tensor>& y) {
    EXPECT_THAT(y, FailsWith(kInvalid, "x holds"));  // It was never sent.
    EXPECT_NE(std::this_thread::get_id(), caller);
    c.RunAsync(Request::Of(ReduceSumOptions{}, {Floats({2}, {1, 2})}), {},
               [&](absl::StatusOr<Response> response) { second.set_value(std::move(response)); });
  });
  ASSERT_OK_AND_ASSIGN(const Response response, second.get_future().get());
  EXPECT_EQ(response.Get("y").value(), Floats({}, {3}));
}

}  // namespace
}  // namespace opserve::testing
