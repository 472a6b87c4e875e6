#include <fstream>

#include "absl/strings/str_replace.h"
#include "formats/npy.h"
#include "opserve/expr.h"
#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kModel[] = R"(format_version: 1
description: "Sums and differences"
inputs { name: "x" dtype: DTYPE_U8 shape: [-1, 2] quantization { scale: 0.5 } }
steps { output: "real" convert { x { ref: "x" } y_dtype: DTYPE_F32 } }
steps {
  output: "scores"
  pointwise_conv {
    x { ref: "real" }
    weights { file: "weights.npy" }
    bias { dtype: DTYPE_F32 shape: 2 values: [100, 200] }
  }
}
labels_file: "labels.txt"
)";

class ServedModels : public ServerTest {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(folder_ / "models/mix");
    std::filesystem::create_directories(folder_ / "models/.git");
    Write("model.txtpb", kModel);
    Write("labels.txt", "sum\ndifference\n");
    const Tensor weights = Tensor::Of<float>({2, 2}, {1, 1, 1, -1});
    ASSERT_OK(WriteNpy(folder_ / "models/mix/weights.npy", weights));
    ASSERT_OK(WriteNpy(folder_ / "outside.npy", weights));
  }

  void Write(const std::string& name, const std::string& text) {
    std::ofstream(folder_ / ("models/mix/" + name), std::ios::binary) << text;
  }

  std::string Flag() const { return "--models=" + folder_ / "models"; }

  static Request Mix(Tensor x) { return {.model = "mix", .inputs = {{"x", std::move(x)}}}; }

  const ScratchFolder folder_;
};

TEST_F(ServedModels, AreWarmAndNeedOnlyTheirInput) {
  StartServer({Flag()});
  EXPECT_EQ(Count("batches"), 1);
  const int64_t programs = Count("programs_cached");
  Request request = Mix(Tensor::Of<uint8_t>({1, 2}, {6, 2}));
  ASSERT_OK_AND_ASSIGN(Response response, client().Run(request));
  EXPECT_EQ(response.Get("scores").value(), Tensor::Of<float>({1, 2}, {104, 202}));
  EXPECT_EQ(Count("programs_cached"), programs);

  request = Mix(Tensor::Of<uint8_t>({2, 2}, {6, 2, 1, 3}));
  request.pipeline.outputs = {"real"};
  ASSERT_OK_AND_ASSIGN(response, client().Run(request));
  EXPECT_EQ(response.Get("real").value(), Tensor::Of<float>({2, 2}, {3, 1, 0.5, 1.5}));
}

TEST_F(ServedModels, AreLoadedByCallAndCalledFromSteps) {
  StartServer({Flag(), "--model_control=explicit"});
  EXPECT_FALSE(client().ListModels().value().at(0).ready);
  ASSERT_OK(client().LoadModel("mix"));
  EXPECT_EQ(client().GetModelVersion("mix", "1").value().version, "1");
  const Expr scores = Expr::Call({"mix"}, {Tensor::Of<uint8_t>({1, 2}, {6, 2})});
  const Request request = (scores + scores).ToRequest();
  EXPECT_EQ(client().Run(request).value().Get("y").value(), Tensor::Of<float>({1, 2}, {208, 404}));
  ASSERT_OK(client().UnloadModel("mix"));
  EXPECT_TRUE(absl::IsNotFound(client().Run(request).status()));
}

TEST_F(ServedModels, CallsBatch) {
  StartServer({Flag(), "--max_batch_size=2", kWaitForFullBatches, "--zero_copy=false"});
  const auto answers = RunTogether(client(), {Mix(Tensor::Of<uint8_t>({1, 2}, {6, 2})),
                                              Mix(Tensor::Of<uint8_t>({1, 2}, {0, 8}))});
  ASSERT_OK(answers[1]);
  EXPECT_EQ(answers[1]->outputs[0].tensor, Tensor::Of<float>({1, 2}, {104, 196}));
  EXPECT_EQ(answers[1]->execution.batch_size, 2);
}

TEST_F(ServedModels, FilesFromWindowsWork) {
  const auto windows = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  Write("model.txtpb", windows(kModel));
  Write("labels.txt", windows("sum\nDifférence\n\n"));
  StartServer({Flag()});
  EXPECT_THAT(client().GetInfo().value().models, ElementsAre("mix"));
  ASSERT_OK_AND_ASSIGN(const ModelInfo model, client().GetModel("mix"));
  EXPECT_EQ(model.description, "Sums and differences");
  EXPECT_THAT(model.labels, ElementsAre("sum", "Différence"));
  EXPECT_EQ(model.outputs.at(0).spec, (TensorSpec{DType::kF32, {-1, 2}}));
}

TEST_F(ServedModels, ACallThatDoesNotFitIsToldWhatDoes) {
  StartServer({Flag()});
  const Tensor fitting = Tensor::Of<uint8_t>({1, 2}, {1, 2});
  Request weights = Mix(fitting);
  weights.pipeline.outputs = {"scores.weights"};
  const std::vector<std::pair<Request, std::string>> cases = {
      {Mix(Tensor::Of<float>({1, 2}, {1, 2})), "x is f32 [1,2], but the model takes u8 [-1,2]"},
      {Mix(Tensor::Of<uint8_t>({2}, {1, 2})), "the model takes u8 [-1,2]"},
      {Mix(Tensor::Of<uint8_t>({1, 2}, {1, 2}, {{2.0F}})), "scale 0.5"},
      {Mix(fitting).With("z", fitting), "no input \"z\"; it takes x"},
      {{.model = "mix"}, "missing"},
      {weights, "cannot be an output"},
  };
  for (const auto& [request, message] : cases) {
    EXPECT_THAT(client().Run(request), FailsWith(StatusCode::kInvalidArgument, message));
  }
  EXPECT_THAT(client().Run({.model = "max"}), FailsWith(StatusCode::kNotFound, "there are mix"));
}

TEST_F(ServedModels, ABrokenOneStopsTheStartWithItsFileAndCause) {
  std::filesystem::create_symlink(folder_ / "outside.npy", folder_ / "models/mix/link.npy");
  Write("one.txt", "sum\n");
  Write("latin1.txt", "sum\nDiff\xE9rence\n");
  struct Damage {
    std::string from, to, cause;
  };
  const std::vector<Damage> cases = {
      {"format_version: 1", "format_version: 2 novelty: 1", "format_version is 2"},
      {"format_version: 1", "", "lacks the line \"format_version: 1\""},
      {"description", "descripton", "line 2"},
      {"weights.npy", "absent.npy", "absent.npy"},
      {"weights.npy", "labels.txt", "labels.txt"},
      {"weights.npy", "../../outside.npy", "outside the model's folder"},
      {"weights.npy", folder_ / "outside.npy", "outside the model's folder"},
      {"weights.npy", "link.npy", "outside the model's folder"},
      {"[-1, 2]", "[-1, 3]", "step 2 \"scores\": pointwise_conv: "},
      {"[-1, 2]", "[-2, 2]", "negative length"},
      {"labels.txt", "one.txt", "1 labels"},
      {"labels.txt", "latin1.txt", "UTF-8"},
  };
  for (const Damage& damage : cases) {
    Write("model.txtpb", absl::StrReplaceAll(kModel, {{damage.from, damage.to}}));
    EXPECT_THAT(std::string(TestServer::Start({Flag()}).status().message()),
                AllOf(HasSubstr("mix/model.txtpb"), HasSubstr(damage.cause)));
  }
  EXPECT_THAT(std::string(TestServer::Start({"--models=" + folder_ / "absent"}).status().message()),
              HasSubstr("cannot list the models"));
}

}  // namespace
}  // namespace opserve::testing
