// Deadlines, cancellation and retries.
#include <array>
#include <csignal>
#include <thread>

#include "tests/integration/fixture.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;
using std::chrono::milliseconds;

class ClientFailure : public ServerTest {
 protected:
  static absl::StatusOr<Tensor> Echo(const Client& client, const CallOptions& call = {}) {
    return client.Reshape(RandomTensor(DType::kU8, {4}), {.shape = {-1}}, call);
  }
  static auto EchoAsync(const Client& client, const CallOptions& call = {}) {
    return client.ApplyAsync(ReshapeOptions{{-1}}, {RandomTensor(DType::kU8, {4})}, call);
  }
};

TEST_F(ClientFailure, RefusesWhatIsNoAddress) {
  for (const char* address : {"", "localhost", ":80", "a:0", "a:70000", "http://a:80", "unix:"}) {
    EXPECT_THAT(Client::Connect(address), FailsWith(StatusCode::kInvalidArgument, "HOST:PORT"))
        << address;
  }
}

TEST_F(ClientFailure, NoServerFailsWithoutWaitingAndOneThatComesIsFound) {
  server().Kill();
  // Were it to wait, it would never end.
  const Client c = server().NewClient({.timeout = std::chrono::nanoseconds::max(),
                                       .reconnect_timeout = std::chrono::nanoseconds::max()});
  const absl::Status error = Echo(c).status();
  EXPECT_THAT(error, FailsWith(StatusCode::kUnavailable, server().address()));
  EXPECT_THAT(error, FailsWith(StatusCode::kUnavailable, "Connection refused"));
  EXPECT_THAT(c.CheckHealth(), FailsWith(StatusCode::kUnavailable, server().address()));

  const Client patient = server().NewClient({.wait_for_server = true});
  auto waiting = EchoAsync(patient);
  ASSERT_OK(server().Restart());
  EXPECT_OK(waiting.get());
  EXPECT_OK(Echo(c));
}

TEST_F(ClientFailure, CallsWaitOutARestart) {
  ASSERT_OK(Echo(client()));
  server().Signal(SIGSTOP);
  auto in_flight = EchoAsync(client());
  auto blocking = std::async(std::launch::async, [&c = client()] { return Echo(c); });
  ASSERT_OK(server().Restart());
  EXPECT_OK(in_flight.get());
  EXPECT_OK(blocking.get());
  ASSERT_OK(server().Restart());
  EXPECT_OK(client().CheckHealth());
}

TEST_F(ClientFailure, ACallThatOverwritesItsInputIsNotRepeated) {
  StartServer({"--shared_memory"});
  ASSERT_OK_AND_ASSIGN(const SharedMemory memory, client().CreateSharedMemory(8));
  const auto start = [&](size_t offset) {
    Request request = Request::Of(ReshapeOptions{{-1}},
                                  {SharedTensor{.spec = {DType::kU8, {4}}, .memory = memory}});
    request.shared_outputs.emplace("y", memory.Slice(offset, 4));
    return client().RunAsync(std::move(request));
  };
  server().Signal(SIGSTOP);
  auto overlapping = start(3);
  auto apart = start(4);
  ASSERT_OK(server().Restart());
  EXPECT_THAT(overlapping.get(), FailsWith(StatusCode::kUnavailable, "overwritten its input"));
  EXPECT_OK(apart.get());
}

TEST_F(ClientFailure, CallsLeaveASilentReplicaUnlessItMayWriteTheirOutput) {
  StartServer({"--shared_memory"});
  ASSERT_OK_AND_ASSIGN(const auto silent, TestServer::Start({"--shared_memory"}));
  const std::string both = server().address() + "," + silent->address();
  std::vector<Client> clients;
  for (int i = 0; i < 4; ++i) {
    ASSERT_OK_AND_ASSIGN(Client c, Client::Connect(both, {.health_interval = milliseconds(50)}));
    clients.push_back(std::move(c));
  }
  ASSERT_OK_AND_ASSIGN(const SharedMemory memory, clients[0].CreateSharedMemory(4));
  ASSERT_OK_AND_ASSIGN(Stream stream, clients[3].OpenStream());
  const Request plain = Request::Of(ReshapeOptions{{-1}}, {RandomTensor(DType::kU8, {4})});
  Request shared = plain;
  shared.shared_outputs.emplace("y", memory);
  // Each connects to both, since a call that was never sent may move.
  for (const Client& c : clients) {
    for (int i = 0; i < 2; ++i) ASSERT_OK(c.Run(shared));
  }

  // An idle client takes turns, so one of two calls in a row meets the silent replica.
  const auto twice = [](std::function<absl::StatusOr<Response>()> run) {
    return std::async(std::launch::async, [run = std::move(run)] {
      return std::array{run().status(), run().status()};
    });
  };
  silent->Signal(SIGSTOP);
  auto movable = twice([&] { return clients[0].Run(plain); });
  std::array bound = {twice([&] { return clients[1].Run(shared); }),
                      twice([&] { return clients[2].RunAsync(shared).get(); }), twice([&] {
                        EXPECT_OK(stream.Send(shared));
                        return stream.Receive().value().response;
                      })};
  EXPECT_THAT(movable.get(), ::testing::Each(absl::OkStatus()));
  for (auto& calls : bound) {
    EXPECT_THAT(calls.get(),
                ::testing::UnorderedElementsAre(
                    absl::OkStatus(), FailsWith(StatusCode::kUnavailable, "may still write")));
  }
  silent->Signal(SIGCONT);
}

TEST_F(ClientFailure, WaitingForAServerEnds) {
  const Client brief = server().NewClient({.reconnect_timeout = milliseconds(30)});
  ASSERT_OK(brief.GetInfo());
  ASSERT_OK(client().GetInfo());
  server().Kill();
  EXPECT_THAT(Echo(brief), FailsWith(StatusCode::kUnavailable, server().address()));
  EXPECT_THAT(Echo(client(), {.retry = false}), FailsWith(StatusCode::kUnavailable, "reach"));
  EXPECT_THAT(Echo(client(), {.timeout = milliseconds(60)}).status().code(),
              ::testing::AnyOf(StatusCode::kUnavailable, StatusCode::kDeadlineExceeded));
  std::stop_source stop;
  auto backing_off = EchoAsync(client(), {.stop = stop.get_token()});
  std::this_thread::sleep_for(milliseconds(20));
  stop.request_stop();
  EXPECT_THAT(backing_off.get(), FailsWith(StatusCode::kCancelled, "cancelled"));
}

TEST_F(ClientFailure, AHungServerMeetsDeadlinesAndCancellation) {
  std::optional<Client> brief = server().NewClient({.timeout = milliseconds(30)});
  ASSERT_OK(client().GetInfo());
  server().Signal(SIGSTOP);
  EXPECT_THAT(Echo(*brief), FailsWith(StatusCode::kDeadlineExceeded, server().address()));
  EXPECT_THAT(Echo(client(), {.timeout = milliseconds(30)}),
              FailsWith(StatusCode::kDeadlineExceeded, "deadline"));

  std::stop_source stop;
  const std::jthread canceller([&] {
    std::this_thread::sleep_for(milliseconds(20));
    stop.request_stop();
  });
  EXPECT_THAT(Echo(client(), {.stop = stop.get_token()}), FailsWith(StatusCode::kCancelled, ""));

  auto orphan = EchoAsync(*brief, {.timeout = std::chrono::hours(1)});
  brief.reset();
  EXPECT_THAT(orphan.get(), FailsWith(StatusCode::kCancelled, "cancelled"));

  server().Signal(SIGCONT);
  EXPECT_OK(Echo(client()));
}

TEST_F(ClientFailure, AFullQueueIsRetriedAndAFixedLimitIsNot) {
  StartServer({"--max_queued_requests=1", "--batch_delay_us=30000", "--max_tensor_bytes=4096"});
  std::vector<std::future<absl::StatusOr<Tensor>>> calls;
  for (int i = 0; i < 8; ++i) calls.push_back(EchoAsync(client(), {.retry = false}));
  int refused = 0;
  for (auto& call : calls) refused += ReasonOf(call.get().status()) == Reason::kQueueFull ? 1 : 0;
  EXPECT_GT(refused, 0);

  for (auto& call : calls) call = EchoAsync(client());
  for (auto& call : calls) EXPECT_OK(call.get());

  const int64_t requests = Count("requests");
  const absl::Status error =
      client().Pad(RandomTensor(DType::kU8, {4}), {.before = {0}, .after = {9000}}).status();
  EXPECT_EQ(ReasonOf(error), Reason::kLimitExceeded);
  EXPECT_EQ(Count("requests"), requests + 1);
}

}  // namespace
}  // namespace opserve::testing
