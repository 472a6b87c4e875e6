// Many requests on one stream.
#include <csignal>
#include <map>
#include <thread>

#include "tests/integration/fixture.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;
using std::chrono::milliseconds;
using ClientStream = ServerTest;

Tensor Sample(uint64_t seed, int64_t size = 100) { return RandomTensor(DType::kU8, {size}, seed); }
Request Echo(Input x) { return Request::Of(ReshapeOptions{{-1}}, {std::move(x)}); }

std::map<uint64_t, absl::StatusOr<Tensor>> ReceiveAll(Stream& stream) {
  std::map<uint64_t, absl::StatusOr<Tensor>> results;
  while (const std::optional<Answer> answer = stream.Receive()) {
    const auto& response = answer->response;
    EXPECT_TRUE(
        results.emplace(answer->id, response.ok() ? response->Get("y") : response.status()).second);
  }
  return results;
}

void ExpectTensor(const absl::StatusOr<Tensor>& result, const Tensor& expected) {
  ASSERT_OK(result);
  EXPECT_EQ(*result, expected);
}

TEST_F(ClientStream, EachRequestGetsItsOwnAnswer) {
  ASSERT_OK_AND_ASSIGN(Stream stream, client().OpenStream({.max_in_flight = 16}));
  constexpr uint64_t kCount = 500;
  const std::jthread sender([&] {
    for (uint64_t i = 0; i < kCount; ++i) {
      const Request bad = Request::Of(ReshapeOptions{{7}}, {Sample(i)});
      EXPECT_EQ(stream.Send(i % 10 == 3 ? bad : Echo(Sample(i))).value(), i);
    }
    stream.Close();
  });
  const auto results = ReceiveAll(stream);
  ASSERT_EQ(results.size(), kCount);
  for (const auto& [id, result] : results) {
    if (id % 10 == 3) {
      EXPECT_THAT(result, FailsWith(StatusCode::kInvalidArgument, "reshape"));
    } else {
      ExpectTensor(result, Sample(id));
    }
  }
  EXPECT_THAT(stream.Send(Echo(Sample(0))), FailsWith(StatusCode::kFailedPrecondition, "closed"));
}

TEST_F(ClientStream, CarriesStoredTensorsAndChunksLargeOnes) {
  StartServer({"--max_message_bytes=65536"});
  ASSERT_OK_AND_ASSIGN(Stream stream, client().OpenStream());
  const Tensor borrowed = Sample(3, 40'000);
  ASSERT_OK(stream.Send(Echo(StoredTensor::Of(Sample(1)).value())));
  ASSERT_OK(stream.Send(Echo(Sample(2, 5'000'000))));
  ASSERT_OK(stream.Send(Echo(Tensor{borrowed.spec, Bytes(borrowed.bytes.view(), nullptr)})));
  ASSERT_OK(stream.Send(Request::Of(PadOptions{{0}, {99'999}}, {Tensor::Of<uint8_t>({1}, {0})})));
  stream.Close();
  const auto results = ReceiveAll(stream);
  ExpectTensor(results.at(0), Sample(1));
  ExpectTensor(results.at(1), Sample(2, 5'000'000));
  ExpectTensor(results.at(2), borrowed);
  ExpectTensor(results.at(3), Tensor::Of({100'000}, std::vector<uint8_t>(100'000)));
}

TEST_F(ClientStream, SendWaitsForRoomAndARestartLosesNothing) {
  ASSERT_OK_AND_ASSIGN(Stream stream, client().OpenStream({.max_in_flight = 2}));
  server().Signal(SIGSTOP);
  ASSERT_OK(stream.Send(Echo(Sample(0))));
  ASSERT_OK(stream.Send(Echo(Sample(1))));
  auto third = std::async(std::launch::async, [&] { return stream.Send(Echo(Sample(2))); });
  EXPECT_EQ(third.wait_for(milliseconds(50)), std::future_status::timeout);
  ASSERT_OK(server().Restart());
  ASSERT_OK(third.get());
  stream.Close();
  const auto results = ReceiveAll(stream);
  for (uint64_t id = 0; id < 3; ++id) ExpectTensor(results.at(id), Sample(id));
}

TEST_F(ClientStream, LaterRequestsEndFirstByDeadlineOrCancellation) {
  ASSERT_OK_AND_ASSIGN(Stream stream, client().OpenStream());
  server().Signal(SIGSTOP);
  std::stop_source stop;
  ASSERT_OK(stream.Send(Echo(Sample(0))));
  ASSERT_OK(stream.Send(Echo(Sample(1)), {.stop = stop.get_token()}));
  ASSERT_OK(stream.Send(Echo(Sample(2)), {.timeout = milliseconds(20)}));
  const Answer late = stream.Receive().value();
  EXPECT_EQ(late.id, 2);
  EXPECT_THAT(late.response, FailsWith(StatusCode::kDeadlineExceeded, "deadline"));
  stop.request_stop();
  EXPECT_THAT(stream.Receive().value().response, FailsWith(StatusCode::kCancelled, "cancelled"));
  server().Signal(SIGCONT);
  stream.Close();
  const auto results = ReceiveAll(stream);
  ASSERT_EQ(results.size(), 1);
  ExpectTensor(results.at(0), Sample(0));
}

TEST_F(ClientStream, EitherOfStreamAndClientMayGoFirst) {
  std::optional<Client> brief = server().NewClient();
  ASSERT_OK_AND_ASSIGN(Stream survivor, brief->OpenStream());
  {
    ASSERT_OK_AND_ASSIGN(Stream dropped, brief->OpenStream());
    server().Signal(SIGSTOP);
    ASSERT_OK(dropped.Send(Echo(Sample(0))));
  }
  ASSERT_OK(survivor.Send(Echo(Sample(0))));
  brief.reset();
  EXPECT_THAT(ReceiveAll(survivor).at(0), FailsWith(StatusCode::kCancelled, "cancelled"));
  EXPECT_THAT(survivor.Send(Echo(Sample(0))), FailsWith(StatusCode::kFailedPrecondition, "closed"));
}

}  // namespace
}  // namespace opserve::testing
