// Protobuf's own parser and serialiser are the reference.
#include "wire/framing.h"

#include <grpcpp/support/byte_buffer.h>

#include <random>

#include "opserve/v1/pipeline.pb.h"
#include "tests/support/status_matchers.h"
#include "wire/chunks.h"
#include "wire/errors.h"

namespace opserve::wire {
namespace {

using testing::FailsWith;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

std::string Noise(size_t size) {
  std::minstd_rand random(size);
  std::string text(size, '\0');
  for (char& c : text) c = static_cast<char>(random());
  return text;
}

std::string TextOf(const Payload& payload) {
  std::string text(payload.size(), '\0');
  payload.CopyTo(reinterpret_cast<std::byte*>(text.data()));
  return text;
}

std::string TextOf(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  EXPECT_TRUE(buffer.DumpToSingleSlice(&slice).ok());
  return {slice.begin(), slice.end()};
}

grpc::ByteBuffer Sliced(const std::string& text, size_t step) {
  std::vector<grpc::Slice> slices(1);  // An empty slice is allowed.
  for (size_t i = 0; i < text.size(); i += step) slices.emplace_back(text.substr(i, step));
  return {slices.data(), slices.size()};
}

// A message with `bytes` fields at several depths. `field` gives what each holds.
template <class Field>
v1::RunStreamRequest Sample(size_t size, Field field) {
  v1::RunStreamRequest message;
  message.set_id(UINT64_MAX);
  message.set_timeout_seconds(0.5);
  v1::DepthwiseConvRequest& step = *message.mutable_run()->add_steps()->mutable_depthwise_conv();
  step.mutable_weights()->set_data(field(Noise(size)));
  step.mutable_bias()->set_data(field(Noise(4)));
  step.add_y_scale(2);
  v1::Tensor& input = *message.mutable_run()->add_inputs();
  input.set_data(field(Noise(2 * size)));
  input.set_name("x");
  message.mutable_run()->add_inputs();
  return message;
}

std::string Encoded(size_t size) { return Sample(size, std::identity()).SerializeAsString(); }

TEST(Framing, AgreesWithProtobufAtEverySize) {
  for (const size_t size :
       {0, 1, 4, 127, 128, 660, 5400, 5500, 8191, 8192, 16383, 16384, 1'100'000}) {
    SCOPED_TRACE(size);
    Payloads attached;
    const auto message = Sample(
        size, [&](std::string text) { return attached.Attach(Bytes::Own(std::move(text))); });
    grpc::ByteBuffer buffer;
    ASSERT_OK(Serialize(message, attached, buffer));
    ASSERT_TRUE(TextOf(buffer) == Encoded(size));

    for (const size_t step : {size < 1000 ? 1 : 61, 8192}) {
      v1::RunStreamRequest parsed;
      ASSERT_OK_AND_ASSIGN(const Payloads payloads, Parse(Sliced(Encoded(size), step), parsed));
      const v1::DepthwiseConvRequest& conv = parsed.run().steps(0).depthwise_conv();
      EXPECT_TRUE(TextOf(payloads.Get(conv.weights().data())) == Noise(size));
      EXPECT_TRUE(TextOf(payloads.Get(conv.bias().data())) == Noise(4));
      EXPECT_TRUE(TextOf(payloads.Get(parsed.run().inputs(0).data())) == Noise(2 * size));
      EXPECT_EQ(payloads.Get(parsed.run().inputs(1).data()).size(), 0);
      EXPECT_EQ(parsed.id(), UINT64_MAX);
      EXPECT_EQ(parsed.timeout_seconds(), 0.5);
    }
  }
}

TEST(Framing, LargeBytesAreNeverCopiedAndLiveAsLongAsTheyAreUsed) {
  std::weak_ptr<const void> owner;
  const std::byte* address = nullptr;
  grpc::ByteBuffer buffer;
  v1::Tensor message;
  {
    const Bytes bytes = Bytes::Own(Noise(kCopiedBelow));
    owner = bytes.owner();
    address = bytes.data();
    Payloads payloads;
    message.set_data(payloads.Attach(bytes));
    ASSERT_OK(Serialize(message, payloads, buffer));
  }
  Payload received = Parse(buffer, message).value().Get(message.data());
  buffer.Clear();
  ASSERT_EQ(received.pieces().size(), 1);
  EXPECT_EQ(received.pieces()[0].data(), address);
  EXPECT_FALSE(owner.expired());
  received = {};
  EXPECT_TRUE(owner.expired());
}

TEST(Framing, RefusesToSendWhatItCannot) {
  Payloads payloads;
  v1::RunRequest message;
  const Bytes part = Bytes::Own(Noise(1 << 20));
  Payload huge;
  for (int i = 0; i < 2048; ++i) huge.Append(part);
  message.add_inputs()->set_data(payloads.Attach(huge));
  grpc::ByteBuffer buffer;
  EXPECT_TRUE(NeedsChunks(Serialize(message, payloads, buffer)));
  message.add_inputs()->set_data("fake");
  EXPECT_THAT(Serialize(message, payloads, buffer),
              FailsWith(absl::StatusCode::kInternal, "not attached"));
}

TEST(Framing, DamagedMessagesAreJudgedAsProtobufJudgesThem) {
  const google::protobuf::LogSilencer quiet;
  constexpr size_t kSize = kCopiedBelow / 2;  // So that the message is taken apart.
  const std::string whole = Encoded(kSize);
  std::vector<std::string> damaged;
  std::minstd_rand random(1);
  for (size_t i = 0; i < whole.size(); ++i) {
    if (i > 40 && i < whole.size() - 40 && (i < kSize || i > kSize + 70)) continue;  // Payload.
    damaged.push_back(whole.substr(0, i));
    for (int round = 0; round < 20; ++round) {
      damaged.emplace_back(whole)[i] = static_cast<char>(random());
    }
  }
  int refused = 0;
  for (const std::string& text : damaged) {
    v1::RunStreamRequest ours;
    v1::RunStreamRequest reference;
    const absl::StatusOr<Payloads> payloads = Parse(Sliced(text, 100), ours);
    ASSERT_EQ(payloads.ok(), reference.ParseFromString(text));
    if (!payloads.ok()) {
      ASSERT_THAT(payloads, FailsWith(kInvalid, "not a valid opserve.v1.RunStreamRequest"));
      ++refused;
      continue;
    }
    grpc::ByteBuffer again;
    ASSERT_OK(Serialize(ours, *payloads, again));
    ASSERT_TRUE(TextOf(again) == reference.SerializeAsString());
  }
  EXPECT_GT(refused, 100);
}

TEST(Framing, OddEncodingsAreJudgedAsProtobufJudgesThem) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, bool>> endings{
      {"\xf8\x80\x80\x80\x00\x01"s, true},       // A tag of five bytes,
      {"\xf8\x80\x80\x80\x80\x00\x01"s, false},  // and of six.
      {"\x7a\x80\x80\x80\x80\x00"s, true},       // The same for a size.
      {"\x7a\x80\x80\x80\x80\x80\x00"s, false},
      {"\x7b\x12\x01\xff\x7c"s, true},  // An unknown group, whose field 2 is not the message's.
      {"\x7b"s, false},
      {"\x7c\x7b"s, false}};
  for (const auto& [ending, valid] : endings) {
    const std::string text = Encoded(kCopiedBelow) + ending;
    v1::RunStreamRequest message;
    EXPECT_EQ(message.ParseFromString(text), valid) << ::testing::PrintToString(ending);
    EXPECT_EQ(Parse(Sliced(text, 100), message).ok(), valid) << ::testing::PrintToString(ending);
  }
}

TEST(Chunks, FitTheLimitAndComeTogetherAgain) {
  const std::string text = Noise(1000);
  std::string copy(text.size(), '\0');
  ChunkAssembler assembler;
  assembler.Expect("empty", {});
  assembler.Expect("x", std::as_writable_bytes(std::span(copy)));
  EXPECT_THAT(assembler.Add(Payload(Bytes::Own(Noise(1001)))), FailsWith(kInvalid, "span two"));
  EXPECT_THAT(assembler.Add({}), FailsWith(kInvalid, "must hold a chunk"));
  EXPECT_THAT(assembler.Finish(), FailsWith(kInvalid, "x still lacked 1000"));
  for (const Bytes& chunk : SplitIntoChunks(Bytes::Own(text), 200)) {
    v1::RunChunkedRequest message;
    message.set_chunk(TextOf(Payload(chunk)));
    EXPECT_LE(message.ByteSizeLong(), 200);
    ASSERT_OK(assembler.Add(Payload(chunk)));
  }
  EXPECT_OK(assembler.Finish());
  EXPECT_EQ(copy, text);
  EXPECT_THAT(assembler.Add(Payload(Bytes::Own(Noise(1)))), FailsWith(kInvalid, "after all"));
}

}  // namespace
}  // namespace opserve::wire
