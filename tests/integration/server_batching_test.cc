#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

constexpr int kJobs = 5;
constexpr char kBatchOfFive[] = "--max_batch_size=5";

struct Case {
  const char* name;
  Expr expression;  // Of the input "x".
  Shape shape;
};

std::vector<Case> Cases() {
  const Expr x = Expr::Placeholder("x");
  const Tensor filters = RandomTensor(DType::kF32, {3, 1, 3, 3}, 7);
  const Tensor mixing = RandomTensor(DType::kF32, {4, 3}, 8);
  return {
      {"mean over all axes", x.ReduceMean(), {3, 7, 33}},
      {"long mean", x.ReduceMean(), {100003}},
      {"mean over axis 0", x.ReduceMean({.axes = {{0}}}), {6, 17}},
      {"pad of axis 0", x.Pad({.before = {2, 0}, .after = {1, 3}, .mode = PadMode::kWrap}), {3, 5}},
      {"convert", x.Convert({.y_dtype = DType::kF16}), {13}},
      {"empty", x.Convert({.y_dtype = DType::kF16}), {0, 3}},
      {"view", x.Reshape({{-1}}), {4, 5}},
      {"inline weights", x.DepthwiseConv(filters), {2, 3, 9, 11}},
      {"weights from a step",
       x.DepthwiseConv(
           Expr(RandomTensor(DType::kF16, {3, 1, 3, 3})).Convert({.y_dtype = DType::kF32})),
       {1, 3, 9, 11}},
      {"pipeline",
       x.SeparableConv(StoredTensor::Of(filters).value(), {}, mixing)
           .Reshape({{4, -1}})
           .ReduceMean(),
       {1, 3, 9, 11}},
  };
}

class Batching : public ServerTest {};

// With and without zero copy, since inputs are joined differently.
class BatchedBytes : public ServerTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(BatchedBytes, ABatchTakesTheLaunchesOfOneJobAndGivesTheSameBytes) {
  ASSERT_OK_AND_ASSIGN(const auto plain, TestServer::Start({"--max_batch_size=1", GetParam()}));
  StartServer({kBatchOfFive, kWaitForFullBatches, GetParam()});
  for (const Case& test : Cases()) {
    SCOPED_TRACE(test.name);
    std::vector<Request> requests;
    for (int i = 0; i < kJobs; ++i) {
      requests.push_back(
          test.expression.ToRequest().With("x", RandomTensor(DType::kF32, test.shape, i)));
    }
    const int64_t plain_before = plain->Count("launches").value();
    const auto alone = RunTogether(plain->client(), requests);
    const int64_t before = Count("launches");
    const auto batched = RunTogether(client(), requests);
    EXPECT_EQ((Count("launches") - before) * kJobs,
              plain->Count("launches").value() - plain_before);
    for (int i = 0; i < kJobs; ++i) {
      ASSERT_OK(alone[i]);
      ASSERT_OK(batched[i]);
      EXPECT_EQ(alone[i]->execution.batch_size, 1);
      EXPECT_EQ(batched[i]->execution.batch_size, kJobs);
      EXPECT_EQ(batched[i]->outputs[0].tensor, alone[i]->outputs[0].tensor);
    }
  }
  EXPECT_EQ(Count("batches"), std::ssize(Cases()));
  EXPECT_EQ(Count("batched_jobs"), kJobs * std::ssize(Cases()));
}

INSTANTIATE_TEST_SUITE_P(Server, BatchedBytes,
                         ::testing::Values("--zero_copy=true", "--zero_copy=false"));

TEST_F(Batching, JobsWithOtherWeightsFormAnotherBatch) {
  StartServer({"--max_batch_size=2", kWaitForFullBatches});
  const std::vector<float> gains = {2, 3, 2, 3};
  std::vector<Request> requests;
  for (const float gain : gains) {
    requests.push_back(Request::Of(
        DepthwiseConvOptions{},
        {Tensor::Of<float>({1, 1, 1, 1}, {10}), Tensor::Of<float>({1, 1, 1, 1}, {gain})}));
  }
  const auto answers = RunTogether(client(), requests);
  for (size_t i = 0; i < gains.size(); ++i) {
    ASSERT_OK(answers[i]);
    EXPECT_EQ(answers[i]->outputs[0].tensor, Tensor::Of<float>({1, 1, 1, 1}, {10 * gains[i]}));
  }
  EXPECT_EQ(Count("batches"), 2);
}

TEST_F(Batching, OneBadRequestFailsAlone) {
  StartServer({"--max_batch_size=2", kWaitForFullBatches});
  const Request bad = Request::Of(PadOptions{.before = {-9}, .after = {0}}, {SomeBytes(8)});
  const auto answers = RunTogether(client(), {Copy(SomeBytes(8, 1)), bad, Copy(SomeBytes(8, 2))});
  EXPECT_THAT(answers[1], FailsWith(StatusCode::kInvalidArgument, "pad: "));
  ASSERT_OK(answers[2]);
  EXPECT_EQ(answers[2]->outputs[0].tensor, SomeBytes(8, 2));
  EXPECT_OK(answers[0]);
}

TEST_F(Batching, ExpiredAndCancelledRequestsLaunchNothing) {
  StartServer({"--max_batch_size=3", kWaitForFullBatches});
  const Request request = Copy(SomeBytes(8));
  std::stop_source stop;
  auto cancelled = client().RunAsync(request, {.stop = stop.get_token()});
  ASSERT_TRUE(Reaches(server(), "waiting_jobs", 1));
  stop.request_stop();
  EXPECT_EQ(cancelled.get().status().code(), StatusCode::kCancelled);
  EXPECT_EQ(client().Run(request, {.timeout = std::chrono::milliseconds(200)}).status().code(),
            StatusCode::kDeadlineExceeded);
  ASSERT_TRUE(Reaches(server(), "queued_requests", 0));
  EXPECT_EQ(Count("launches"), 0);

  for (const auto& answer : RunTogether(client(), {request, request, request})) EXPECT_OK(answer);
  EXPECT_EQ(Count("batched_jobs"), 3);
}

TEST_F(Batching, LoadFormsBatchesWithNoDelayAndStarvesNoOtherKind) {
  const Tensor x = RandomTensor(DType::kF32, {1, 8, 64, 64});
  Expr slow = Expr::Placeholder("x");
  for (int i = 0; i < 200; ++i) slow = slow.Pad({.before = {0, 0, 0, 0}, .after = {0, 0, 0, 0}});
  const Request flood = slow.ToRequest().With("x", x);
  const Client& caller = StartServer({"--fuse=false", "--max_batch_size=4"}).client();
  ASSERT_OK(caller.Run(flood));  // Builds its program, which the flood would only wait for.

  std::vector<std::jthread> flooders;
  for (int i = 0; i < 12; ++i) {
    flooders.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) EXPECT_OK(caller.Run(flood));
    });
  }
  const auto batched = [&] {
    const auto counts = caller.GetInfo().value().counts;
    return counts.at("batched_jobs") > counts.at("batches");
  };
  // The flood ends only after these have been answered.
  for (int i = 0; i < 5 || !batched(); ++i) {
    ASSERT_LT(i, 1000) << "no batch had two jobs";
    ASSERT_OK_AND_ASSIGN(const Response other, caller.Run(Copy(SomeBytes(8, i))));
    EXPECT_EQ(other.outputs[0].tensor, SomeBytes(8, i));
  }
}

TEST_F(Batching, TheByteCapEndsABatch) {
  StartServer({"--max_batch_bytes=3000", kWaitForFullBatches});
  for (const auto& answer : RunTogether(client(), std::vector(6, Copy(SomeBytes(1000))))) {
    ASSERT_OK(answer);
    EXPECT_EQ(answer->execution.batch_size, 3);
  }
}

TEST_F(Batching, ACpuRunsLargeInputsAloneUnlessADelayAsksForBatches) {
  const std::vector requests(4, Copy(SomeBytes(300000)));
  const ScratchFolder folder;  // With an empty cache they all wait for one build, and so meet.
  StartServer({"--device=cpu", "--cache_dir=" + folder / "cache"});
  for (const auto& answer : RunTogether(client(), requests)) ASSERT_OK(answer);
  EXPECT_EQ(Count("batches"), 4);

  StartServer({"--device=cpu", "--max_batch_size=4", kWaitForFullBatches});
  for (const auto& answer : RunTogether(client(), requests)) ASSERT_OK(answer);
  EXPECT_EQ(Count("batches"), 1);
}

TEST_F(Batching, NeitherANewShapeNorABatchNorARestartBuildsAProgram) {
  const ScratchFolder folder;
  const std::string cache = "--cache_dir=" + folder / "cache";
  const auto widen = [](int64_t count) {
    return Request::Of(ConvertOptions{.y_dtype = DType::kU16}, {SomeBytes(count)});
  };
  StartServer({cache});
  for (const auto& answer : RunTogether(client(), std::vector(4, widen(100)))) ASSERT_OK(answer);
  EXPECT_EQ(Count("programs_built"), 1);
  for (const int64_t count : {1, 7, 4096, 50001}) ASSERT_OK(client().Run(widen(count)));
  EXPECT_EQ(Count("programs_built"), 1);

  StartServer({cache, kBatchOfFive, kWaitForFullBatches});
  for (const auto& answer : RunTogether(client(), std::vector(kJobs, widen(33)))) ASSERT_OK(answer);
  EXPECT_EQ(Count("programs_built"), 0);
  EXPECT_EQ(Count("programs_loaded"), 1);
}

}  // namespace
}  // namespace opserve::testing
