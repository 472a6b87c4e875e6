#include <atomic>
#include <set>

#include "tests/integration/server_raw.h"
#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

class RawStreams : public ServerTest {
 protected:
  auto OpenStream() {
    return RawClient(server().address())
        .Open<v1::RunStreamRequest, v1::RunStreamResponse>(wire::kRunStream);
  }
  auto OpenChunked() {
    return RawClient(server().address())
        .Open<v1::RunChunkedRequest, v1::RunChunkedResponse>(wire::kRunChunked);
  }
};

v1::RunStreamRequest Numbered(uint64_t id, int64_t size) {
  v1::RunStreamRequest request;
  request.set_id(id);
  *request.mutable_run() = RawCopy(size, static_cast<char>(id));
  return request;
}

TEST_F(RawStreams, AnswersOvertakeAndFailuresLeaveTheStreamOpen) {
  StartServer({"--max_batch_size=2", kWaitForFullBatches});
  const auto call = OpenStream();
  v1::RunStreamResponse answer;
  ASSERT_TRUE(call->stream->Write(Numbered(1, 8)));

  v1::RunStreamRequest invalid = Numbered(2, 8);
  invalid.mutable_run()->clear_steps();
  ASSERT_TRUE(call->stream->Write(invalid) && call->stream->Read(&answer));
  EXPECT_EQ(answer.id(), 2);
  EXPECT_EQ(answer.error().reason(), v1::REASON_INVALID_REQUEST);

  v1::RunStreamRequest impatient = Numbered(3, 9);
  impatient.set_timeout_seconds(0.01);
  ASSERT_TRUE(call->stream->Write(impatient) && call->stream->Read(&answer));
  EXPECT_EQ(answer.id(), 3);
  EXPECT_EQ(answer.error().reason(), v1::REASON_DEADLINE_EXCEEDED);

  ASSERT_TRUE(call->stream->Write(Numbered(4, 8)) && call->stream->WritesDone());
  std::set<uint64_t> ids;
  while (call->stream->Read(&answer)) {
    ids.insert(answer.id());
    EXPECT_EQ(answer.run().outputs(0).data(), std::string(8, static_cast<char>(answer.id())));
  }
  EXPECT_THAT(ids, ::testing::ElementsAre(1, 4));
  EXPECT_OK(ToStatus(call->stream->Finish()));
  EXPECT_EQ(Count("batched_jobs"), 2);
}

TEST_F(RawStreams, ACallerThatDoesNotReadIsNotReadEither) {
  constexpr int kRequests = 100;
  StartServer({"--max_stream_requests=4"});
  const auto call = OpenStream();
  std::atomic<int> written = 0;
  const std::jthread writer([&] {
    while (written < kRequests && call->stream->Write(Numbered(written, 1 << 20))) ++written;
    call->stream->WritesDone();
  });
  // No answer fits the window, so all four stay unsent once they have run.
  EXPECT_TRUE(Reaches(server(), "batched_jobs", 4));
  EXPECT_OK(client().Run(Copy(SomeBytes(8))));
  EXPECT_EQ(Count("requests"), 4 + 1);
  EXPECT_LT(written, kRequests / 2);

  std::set<uint64_t> ids;
  for (v1::RunStreamResponse answer; call->stream->Read(&answer); ids.insert(answer.id())) {
    EXPECT_TRUE(answer.has_run()) << answer.error().message();
  }
  EXPECT_EQ(ids.size(), kRequests);
}

TEST_F(RawStreams, ACancelledStreamLeavesNothingBehind) {
  StartServer({"--max_batch_size=4", kWaitForFullBatches});
  const auto call = OpenStream();
  for (int id = 0; id < 3; ++id) ASSERT_TRUE(call->stream->Write(Numbered(id, 8)));
  ASSERT_TRUE(Reaches(server(), "waiting_jobs", 3));
  call->context.TryCancel();
  EXPECT_TRUE(Reaches(server(), "queued_requests", 0));
  EXPECT_TRUE(Reaches(server(), "device_bytes", 0));
  EXPECT_EQ(Count("launches"), 0);
}

TEST_F(RawStreams, ChunksMustAddUpToTheirTensor) {
  v1::RunChunkedRequest head;
  *head.mutable_run() = RawCopy(10);
  head.mutable_run()->mutable_inputs(0)->clear_data();
  head.mutable_run()->mutable_inputs(0)->set_chunked(true);
  const auto run = [&](const std::vector<std::string>& chunks) -> absl::StatusOr<std::string> {
    const auto call = OpenChunked();
    call->stream->Write(head);
    for (const std::string& bytes : chunks) {
      v1::RunChunkedRequest chunk;
      chunk.set_chunk(bytes);
      call->stream->Write(chunk);
    }
    call->stream->WritesDone();
    std::string result;
    for (v1::RunChunkedResponse part; call->stream->Read(&part);) result += part.chunk();
    RETURN_IF_ERROR(ToStatus(call->stream->Finish()));
    return result;
  };
  EXPECT_THAT(run({"0123"}), FailsWith(StatusCode::kInvalidArgument, "x"));
  EXPECT_THAT(run({"0123", "456789ab"}), FailsWith(StatusCode::kInvalidArgument, "x"));
  EXPECT_EQ(Count("launches"), 0);
  EXPECT_EQ(run({"0123", "456789"}).value_or(""), "0123456789");
}

}  // namespace
}  // namespace opserve::testing
