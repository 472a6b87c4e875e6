#include "tests/integration/server_raw.h"
#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

class Pipelines : public ServerTest {};

TEST_F(Pipelines, GiveTheBytesOfSeparateCalls) {
  const Tensor x = RandomTensor(DType::kU8, {1, 3, 9, 11});
  const Tensor filters = RandomTensor(DType::kF32, {3, 1, 3, 3});
  const ConvertOptions to_f32{.y_dtype = DType::kF32};
  const DepthwiseConvOptions same{.pad = {1, 1, 1, 1}};
  const Expr real = Expr(x).Convert(to_f32).Named("real");
  const Expr thrice = real.DepthwiseConv(filters, {}, same)
                          .DepthwiseConv(filters, {}, same)
                          .DepthwiseConv(filters, {}, same);
  const Request request = Expr::ToRequest(
      {thrice.Reshape({{3, -1}}).Named("filtered"), real.ReduceMean().Named("mean"), real});

  for (const char* flag : {"--zero_copy=true", "--zero_copy=false"}) {
    StartServer({flag});
    ASSERT_OK_AND_ASSIGN(const Response response, client().Run(request));
    ASSERT_OK_AND_ASSIGN(Tensor y, client().Convert(x, to_f32));
    EXPECT_EQ(response.Get("real").value(), y);
    EXPECT_EQ(response.Get("mean").value(), client().ReduceMean(y).value());
    for (int i = 0; i < 3; ++i) y = client().DepthwiseConv(y, filters, {}, same).value();
    y.spec.shape = {3, 99};
    EXPECT_EQ(response.Get("filtered").value(), y);
  }
}

TEST_F(Pipelines, AnErrorNamesItsStepAndNothingRuns) {
  const Expr wrong = Expr(SomeBytes(8))
                         .Convert({.y_dtype = DType::kF32})
                         .ReduceMean({.axes = {{3}}})
                         .Named("average");
  EXPECT_THAT(client().Run(wrong.ToRequest()),
              FailsWith(StatusCode::kInvalidArgument, "step 2 \"average\": reduce_mean: "));
  EXPECT_EQ(Count("launches"), 0);
}

TEST_F(Pipelines, PlansAndBuffersAreReused) {
  const Request request = Expr(SomeBytes(5000)).Convert({.y_dtype = DType::kU16}).ToRequest();
  for (int i = 0; i < 20; ++i) {
    ASSERT_OK(client().Run(request));
    ASSERT_TRUE(Reaches(server(), "device_bytes", 0));
  }
  EXPECT_EQ(Count("plans_cached"), 1);
  EXPECT_LT(Count("pooled_bytes"), 20 * 5000);
}

TEST_F(Pipelines, FusingAPadSavesALaunchAndKeepsTheBytes) {
  for (const PadMode mode : {PadMode::kConstant, PadMode::kReflect}) {
    const Request request = Expr(RandomTensor(DType::kF32, {1, 3, 9, 11}))
                                .Pad({.before = {0, 0, 1, 2}, .after = {0, 0, 2, 1}, .mode = mode})
                                .DepthwiseConv(RandomTensor(DType::kF32, {3, 1, 3, 3}))
                                .ToRequest();
    StartServer({"--fuse=false"});
    ASSERT_OK_AND_ASSIGN(const Response apart, client().Run(request));
    EXPECT_EQ(Count("launches"), 2);
    StartServer();
    ASSERT_OK_AND_ASSIGN(const Response fused, client().Run(request));
    EXPECT_EQ(Count("launches"), 1);
    EXPECT_EQ(fused.outputs[0].tensor, apart.outputs[0].tensor);
  }
}

TEST_F(Pipelines, SourcesThatHaveNoPlaceInACallAreRefused) {
  const RawClient raw(server().address());
  v1::RunRequest request = RawCopy(4);
  request.mutable_inputs(0)->clear_data();
  request.mutable_inputs(0)->set_chunked(true);
  EXPECT_THAT(raw.Call<v1::RunResponse>(wire::kRun, request),
              FailsWith(StatusCode::kInvalidArgument, "RunChunked"));
  request.mutable_inputs(0)->Clear();
  request.mutable_inputs(0)->set_name("x");
  request.mutable_inputs(0)->set_file("weights.npy");
  EXPECT_THAT(raw.Call<v1::RunResponse>(wire::kRun, request),
              FailsWith(StatusCode::kInvalidArgument, "file"));
}

class StoredTensors : public ServerTest {
 protected:
  // Without the client's retry, which would hide an eviction.
  absl::Status Use(const StoredTensor& tensor) {
    v1::RunRequest request = RawCopy(0);
    request.mutable_inputs(0)->Clear();
    request.mutable_inputs(0)->set_name("x");
    request.mutable_inputs(0)->set_stored(tensor.id());
    return RawClient(server().address()).Call<v1::RunResponse>(wire::kRun, request).status();
  }
};

TEST_F(StoredTensors, TheLeastRecentlyUsedIsEvictedAndComesBackWithItsCall) {
  StartServer({"--max_stored_bytes=8192"});
  ASSERT_OK_AND_ASSIGN(const StoredTensor first, client().Store(SomeBytes(2000, 1)));
  ASSERT_OK_AND_ASSIGN(const StoredTensor second, client().Store(SomeBytes(2000, 2)));
  ASSERT_OK(Use(first));
  ASSERT_OK(client().Store(SomeBytes(2000, 3)));
  EXPECT_OK(Use(first));
  EXPECT_THAT(Use(second), FailsWith(StatusCode::kNotFound, second.id()));
  EXPECT_EQ(Count("stored_bytes"), 8192);

  ASSERT_OK_AND_ASSIGN(const Response response, client().Run(Copy(second)));
  EXPECT_EQ(response.outputs[0].tensor, second.tensor());
  EXPECT_OK(Use(second));
}

TEST_F(StoredTensors, OneInUseIsNotEvicted) {
  StartServer({"--max_stored_bytes=4096", "--max_batch_size=2", kWaitForFullBatches});
  ASSERT_OK_AND_ASSIGN(const StoredTensor held, client().Store(SomeBytes(2000, 1)));
  auto waiting = client().RunAsync(Copy(held));
  ASSERT_TRUE(Reaches(server(), "waiting_jobs", 1));
  EXPECT_THAT(client().Store(SomeBytes(2000, 2), {.retry = false}),
              FailsWith(StatusCode::kResourceExhausted, "--max_stored_bytes"));
  EXPECT_OK(Use(held));
  ASSERT_OK_AND_ASSIGN(const Response response, waiting.get());
  EXPECT_EQ(response.outputs[0].tensor, held.tensor());
  EXPECT_EQ(response.execution.batch_size, 2);
}

TEST_F(StoredTensors, OneTooLargeToKeepStillServesItsCall) {
  StartServer({"--max_stored_bytes=4096"});
  EXPECT_THAT(client().Store(SomeBytes(4097)),
              FailsWith(StatusCode::kResourceExhausted, "--max_stored_bytes=4096"));
  ASSERT_OK_AND_ASSIGN(const Response response,
                       client().Run(Copy(StoredTensor::Of(SomeBytes(4097)).value())));
  EXPECT_EQ(response.outputs[0].tensor, SomeBytes(4097));
  EXPECT_EQ(Count("stored_tensors"), 0);
}

}  // namespace
}  // namespace opserve::testing
