// What the graph compiler promises to callers: its rewrites change no byte, and anything batches.

#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "formats/npy.h"
#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

Tensor Floats(Shape shape, uint32_t seed) {
  return RandomTensor(DType::kF32, std::move(shape), seed);
}

class Graphs : public ServerTest {
 protected:
  // Serves the model "net".
  void Serve(const std::string& text, std::vector<std::string> flags = {}) {
    std::filesystem::create_directories(folder_ / "net");
    std::ofstream(folder_ / "net/model.txtpb") << "format_version: 1\n" << text;
    ASSERT_OK(WriteNpy(folder_ / "net/w.npy", weights_));
    flags.push_back("--models=" + folder_ / "net");
    StartServer(std::move(flags));
  }

  static Request Net(Tensor x) { return {.model = "net", .inputs = {{"x", std::move(x)}}}; }

  const ScratchFolder folder_;
  const Tensor weights_ = Floats({8, 8, 3, 3}, 7);
  const ConvOptions same_{.pad = {1, 1, 1, 1}};
};

constexpr char kScaledConv[] = R"(
inputs { name: "x" dtype: DTYPE_F32 shape: [1, 8, -1, -1] }
steps { output: "doubled" add { x { file: "w.npy" } other { file: "w.npy" } } }
steps { output: "y" conv { x { ref: "x" } weights { ref: "doubled" } pad: [1, 1, 1, 1] } }
)";

TEST_F(Graphs, AResidualBlockFrom32CallersIsOneBatch) {
  constexpr int kCallers = 32;
  ASSERT_OK_AND_ASSIGN(const auto plain, TestServer::Start());
  StartServer({"--max_batch_size=32", kWaitForFullBatches});
  const Expr x = Expr::Placeholder("x");
  const Expr block = x.Conv(weights_, {}, same_).Conv(weights_, {}, same_) + x;
  std::vector<Request> requests;
  requests.reserve(kCallers);
  for (int i = 0; i < kCallers; ++i) {
    requests.push_back(block.ToRequest().With("x", Floats({1, 8, 7, 5}, i)));
  }
  const auto answers = RunTogether(client(), requests);
  EXPECT_EQ(Count("batches"), 1);
  for (int i = 0; i < kCallers; ++i) {
    const Client& alone = plain->client();
    const Tensor input = Floats({1, 8, 7, 5}, i);
    const Tensor once = alone.Conv(input, weights_, {}, same_).value();
    const Tensor twice = alone.Conv(once, weights_, {}, same_).value();
    ASSERT_OK(answers[i]);
    EXPECT_EQ(answers[i]->outputs[0].tensor, alone.Add(twice, input).value());
  }
}

TEST_F(Graphs, AChangeOfLayoutKeepsTheBytes) {
  const Tensor x = Floats({2, 8, 7, 5}, 1);
  const Tensor mixing = Floats({16, 8}, 2);
  const TransposeOptions to_nhwc{{0, 2, 3, 1}};
  const TransposeOptions to_nchw{{0, 3, 1, 2}};
  const PointwiseConvOptions nhwc{.layout = Layout::kNhwc};
  const Expr all = Expr(x).Transpose(to_nhwc).PointwiseConv(mixing, {}, nhwc).Transpose(to_nchw);
  ASSERT_OK_AND_ASSIGN(const Response response, client().Run(all.ToRequest()));
  EXPECT_EQ(Count("launches"), 1);
  const Tensor last = client().Transpose(x, to_nhwc).value();
  const Tensor mixed = client().PointwiseConv(last, mixing, {}, nhwc).value();
  EXPECT_EQ(response.outputs[0].tensor, client().Transpose(mixed, to_nchw).value());
}

TEST_F(Graphs, ABadIndexFailsItsOwnCallerAlone) {
  StartServer({"--max_batch_size=3", kWaitForFullBatches});
  const auto pick = [](int64_t index) {
    return Request::Of(GatherOptions{},
                       {Tensor::Of<uint8_t>({3}, {5, 6, 7}), Tensor::Of<int64_t>({1}, {index})});
  };
  const auto answers = RunTogether(client(), {pick(2), pick(3), pick(0)});
  EXPECT_EQ(Count("batches"), 1);
  EXPECT_EQ(answers[0].value().outputs[0].tensor, Tensor::Of<uint8_t>({1}, {7}));
  EXPECT_THAT(answers[1], FailsWith(absl::StatusCode::kInvalidArgument, "gather: "));
  EXPECT_EQ(answers[2].value().outputs[0].tensor, Tensor::Of<uint8_t>({1}, {5}));
}

TEST_F(Graphs, AModelFoldsAndPacksOnceForPicturesOfAnySize) {
  Serve(kScaledConv);
  EXPECT_EQ(client().GetModel("net")->outputs[0].spec.shape, (Shape{1, 8, -1, -1}));
  const Tensor doubled = client().Add(weights_, weights_).value();
  for (const Tensor& x : {Floats({1, 8, 7, 5}, 1), Floats({1, 8, 40, 1}, 2)}) {
    const int64_t before = Count("launches");
    ASSERT_OK_AND_ASSIGN(const Response response, client().Run(Net(x)));
    EXPECT_EQ(Count("launches") - before, 1);
    EXPECT_EQ(response.outputs[0].tensor, client().Conv(x, doubled, {}, same_).value());
  }
}

TEST_F(Graphs, AModelHoldsItsPackedWeightsOnceWhicheverOutputsAreAskedFor) {
  constexpr int kSteps = 20;  // More than a model keeps variants.
  std::string text = R"(inputs { name: "t0" dtype: DTYPE_F32 shape: [1, 8, 1, 1] })";
  for (int i = 1; i <= kSteps; ++i) {
    absl::SubstituteAndAppend(&text, R"(steps { output: "t$0" conv {
        x { ref: "t$1" } weights { file: "w.npy" } pad: [1, 1, 1, 1] } })",
                              i, i - 1);
  }
  Serve(text);
  const auto bytes_held = [&] { return Count("device_bytes"); };
  const int64_t before = bytes_held();
  const Tensor x = Floats({1, 8, 1, 1}, 1);
  Tensor expected = x;
  for (int i = 1; i <= kSteps; ++i) {
    Request request{.model = "net", .inputs = {{"t0", x}}};
    request.pipeline.outputs = {absl::StrCat("t", i)};
    expected = client().Conv(expected, weights_, {}, same_).value();
    EXPECT_EQ(client().Run(request).value().outputs[0].tensor, expected);
  }
  // A call's buffers may be held a moment longer. A copy for each call would take 210 pages.
  EXPECT_LT(bytes_held() - before, 10 * 4096);
}

TEST_F(Graphs, AdHocCallsEvictNothingOfAModel) {
  Serve(kScaledConv, {"--max_plans=1", "--max_batch_size=1", "--max_programs=1"});
  const Request request = Net(Floats({1, 8, 7, 5}, 1));
  ASSERT_OK(client().Run(request));
  for (int64_t length = 1; length < 10; ++length) {
    ASSERT_OK(client().Run(Copy(SomeBytes(length))));
    ASSERT_OK(client().Softmax(Floats({length}, 1)));
  }
  const auto programs_loaded = [&] { return Count("programs_built") + Count("programs_loaded"); };
  const int64_t before = programs_loaded();
  ASSERT_OK(client().Run(request));
  ASSERT_OK(client().Run(Net(Floats({1, 8, 3, 3}, 1))));
  EXPECT_EQ(programs_loaded(), before);
}

TEST_F(Graphs, AModelOf2000NodesBatches) {
  constexpr int kNodes = 2000;
  std::string text = R"(inputs { name: "x" dtype: DTYPE_F32 shape: [2] })";
  for (int i = 1; i <= kNodes; ++i) {
    absl::SubstituteAndAppend(
        &text, R"(steps { output: "t$0" add { x { ref: "$1" } other { ref: "x" } } })", i,
        i == 1 ? "x" : absl::StrCat("t", i - 1));
  }
  Serve(text, {"--max_batch_size=2", kWaitForFullBatches});
  const auto answers = RunTogether(
      client(), {Net(Tensor::Of<float>({2}, {1, 2})), Net(Tensor::Of<float>({2}, {-1, 0.5}))});
  ASSERT_OK(answers[1]);
  EXPECT_EQ(answers[1]->execution.batch_size, 2);
  EXPECT_EQ(answers[1]->outputs[0].tensor, Tensor::Of<float>({2}, {-2001, 1000.5}));
}

}  // namespace
}  // namespace opserve::testing
