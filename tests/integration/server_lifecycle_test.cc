#include <csignal>

#include "tests/integration/server_raw.h"
#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;
using ::testing::HasSubstr;

class Lifecycle : public ServerTest {};

std::string StartError(std::vector<std::string> flags) {
  return std::string(TestServer::Start(std::move(flags)).status().message());
}

TEST_F(Lifecycle, MistakenFlagsStopTheStartWithTheirCause) {
  EXPECT_THAT(StartError({"--device=99"}), HasSubstr("99"));
  EXPECT_THAT(StartError({"--listen=50051"}), HasSubstr("HOST:PORT"));
  EXPECT_THAT(StartError({"--max_batch_size=0"}), HasSubstr("--max_batch_size"));
  EXPECT_THAT(StartError({"--max_stored_bytes=lots"}), HasSubstr("--max_stored_bytes"));
  EXPECT_THAT(StartError({"--max_bananas=1"}), HasSubstr("--max_bananas"));
}

TEST_F(Lifecycle, ATakenPortIsNotShared) {
  EXPECT_THAT(StartError({"--listen=" + server().address()}), HasSubstr("already in use"));
  EXPECT_OK(client().CheckHealth());
}

TEST_F(Lifecycle, AUnixSocketIsNotTakenOverWhileItsServerLives) {
  const ScratchFolder folder;
  const std::string listen = "--listen=unix:" + folder / "socket";
  StartServer({listen});
  EXPECT_THAT(StartError({listen}), HasSubstr("already in use"));
  ASSERT_OK_AND_ASSIGN(const Response response, client().Run(Copy(SomeBytes(8))));
  EXPECT_EQ(response.outputs[0].tensor, SomeBytes(8));
  EXPECT_OK(server().Restart());  // Over the file that a killed server leaves.
}

TEST_F(Lifecycle, SigtermFinishesAcceptedWorkAndExitsWithZero) {
  StartServer({kWaitForFullBatches});
  auto accepted = client().RunAsync(Copy(SomeBytes(8)), {.retry = false});
  ASSERT_TRUE(Reaches(server(), "waiting_jobs", 1));
  EXPECT_EQ(server().Stop(), 0);
  ASSERT_OK_AND_ASSIGN(const Response response, accepted.get());
  EXPECT_EQ(response.outputs[0].tensor, SomeBytes(8));
}

TEST_F(Lifecycle, ADrainingServerIsNotServingAndRefusesNewWork) {
  const RawClient raw(server().address());
  // A call that sends nothing holds the drain open.
  const auto stalled = raw.Open<v1::RunRequest, v1::RunResponse>(wire::kRun);
  ASSERT_TRUE(Reaches(server(), "queued_requests", 1));
  // As messages, these have the fields of the health protocol's request and response.
  const auto watch = raw.Open<v1::GetModelRequest, v1::Device>("/grpc.health.v1.Health/Watch");
  v1::Device status;
  ASSERT_TRUE(watch->stream->Write({}));
  ASSERT_TRUE(watch->stream->Read(&status));
  EXPECT_EQ(status.index(), 1);  // SERVING

  server().Signal(SIGINT);
  ASSERT_TRUE(watch->stream->Read(&status));
  EXPECT_EQ(status.index(), 2);  // NOT_SERVING
  EXPECT_EQ(client().CheckHealth().code(), StatusCode::kUnavailable);
  const absl::Status refused = client().Run(Copy(SomeBytes(8)), {.retry = false}).status();
  EXPECT_EQ(ReasonOf(refused), Reason::kNotServing) << refused;
  EXPECT_EQ(server().Stop(), 0);  // A second signal ends the grace period.
}

TEST_F(Lifecycle, LimitsAreReportedAndRefusalsNameThem) {
  StartServer({"--max_tensor_bytes=1MiB", "--max_steps=2", "--max_queued_bytes=512KiB"});
  EXPECT_EQ(client().GetInfo().value().limits.at("max_tensor_bytes"), 1 << 20);
  const Expr x(SomeBytes(1));
  const auto grow = [](const Expr& from, int64_t by) {
    return from.Pad({.before = {by}, .after = {0}});
  };
  const std::vector<std::pair<Expr, std::string>> cases = {
      {grow(x, int64_t{1} << 40), "--max_tensor_bytes=1048576"},
      {grow(grow(grow(x, 1), 1), 1), "--max_steps=2"},
      {grow(x, 600 << 10), "--max_queued_bytes=524288"},
  };
  for (const auto& [expression, flag] : cases) {
    const absl::Status refused = client().Run(expression.ToRequest()).status();
    EXPECT_THAT(refused, FailsWith(StatusCode::kResourceExhausted, flag));
    EXPECT_EQ(ReasonOf(refused), Reason::kLimitExceeded);
  }
  EXPECT_EQ(Count("device_bytes") + Count("pooled_bytes"), 0);
  EXPECT_OK(client().Run(grow(x, 1).ToRequest()));
}

TEST_F(Lifecycle, AFullQueueRefusesAtOnceAndEmptiesAgain) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--max_queued_requests=1", "--max_queued_requests"},
      {"--max_queued_bytes=30000", "--max_queued_bytes"}};
  for (const auto& [flag, name] : cases) {
    StartServer({flag, kWaitForFullBatches});
    std::stop_source stop;
    auto waiting = client().RunAsync(Copy(SomeBytes(10000)), {.stop = stop.get_token()});
    ASSERT_TRUE(Reaches(server(), "waiting_jobs", 1));
    const absl::Status refused = client().Run(Copy(SomeBytes(10000)), {.retry = false}).status();
    EXPECT_THAT(refused, FailsWith(StatusCode::kResourceExhausted, name));
    EXPECT_EQ(ReasonOf(refused), Reason::kQueueFull);
    EXPECT_OK(client().CheckHealth());
    stop.request_stop();
    EXPECT_TRUE(Reaches(server(), "queued_bytes", 0));
  }
}

TEST_F(Lifecycle, AMessageOverTheLimitIsRefusedInEitherDirection) {
  const RawClient raw(StartServer({"--max_message_bytes=64KiB"}).address());
  v1::RunRequest large = RawCopy(100000);
  EXPECT_THAT(raw.Call<v1::RunResponse>(wire::kRun, large),
              FailsWith(StatusCode::kResourceExhausted, "--max_message_bytes=65536"));
  large = RawCopy(1);
  large.mutable_steps(0)->mutable_pad()->set_after(0, 100000);
  EXPECT_THAT(raw.Call<v1::RunResponse>(wire::kRun, large),
              FailsWith(StatusCode::kResourceExhausted, "--max_message_bytes=65536"));
  EXPECT_EQ(Count("launches"), 0);
}

}  // namespace
}  // namespace opserve::testing
