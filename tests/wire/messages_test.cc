// Tensors, requests, errors and ids.
#include <google/protobuf/text_format.h>

#include "opserve/errors.h"
#include "opserve/v1/service.pb.h"
#include "tests/support/status_matchers.h"
#include "wire/errors.h"
#include "wire/requests.h"
#include "wire/tensor_id.h"

namespace opserve::wire {
namespace {

using ::testing::ElementsAre;
using testing::FailsWith;
using ::testing::Field;
using ::testing::Pair;
constexpr auto kRefused = absl::StatusCode::kInvalidArgument;

template <class Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

TEST(Tensors, NumbersComeBackAsTheyWent) {
  for (const char* text : {
           "dtype: DTYPE_BOOL shape: 2 values: [0, 1]",
           "dtype: DTYPE_F16 shape: [1, 3] values: [0.5, -inf, 65504]",
           "dtype: DTYPE_S8 values: -128 quantization { scale: 0.5 zero_point: 3 }",
           "dtype: DTYPE_S64 int_values: -9223372036854775807",
           "dtype: DTYPE_U64 uint_values: 18446744073709551615",
       }) {
    const auto message = FromText<v1::Tensor>(absl::StrCat(text, " name: 'x'"));
    ASSERT_OK_AND_ASSIGN(const WireTensor tensor, DecodeTensor("x", message, {}));
    EXPECT_EQ(std::get<Payload>(tensor.source).size(), tensor.spec.bytes());
    v1::Tensor again;
    Payloads payloads;
    EncodeTensor(tensor, again, payloads);
    EXPECT_EQ(again.DebugString(), message.DebugString());
  }
}

TEST(Requests, TheTensorsOfAListAreNumbered) {
  const std::string x = "x { dtype: DTYPE_U8 values: 1 } ";
  ASSERT_OK_AND_ASSIGN(const WireRequest own,
                       DecodeOperatorRequest(FromText<v1::ConcatRequest>(x + x), {}));
  EXPECT_THAT(own.pipeline.steps[0].inputs, ElementsAre("x0", "x1"));

  const auto model = FromText<v1::Model>("steps { output: 's' concat { x { ref: 'a' } " + x +
                                         "x { file: 'w.npy' } } }");
  ASSERT_OK_AND_ASSIGN(const WireRequest steps, DecodeModelSteps(model));
  EXPECT_THAT(steps.pipeline.steps[0].inputs, ElementsAre("a", "s.x1", "s.x2"));

  EXPECT_THAT(DecodeOperatorRequest(FromText<v1::ConcatRequest>(x + "x { values: 1 }"), {}),
              FailsWith(kRefused, "x1 has no dtype"));
}

TEST(Requests, BadOperatorRequestsNameTheirCause) {
  const std::string x = "x { dtype: DTYPE_U8 values: 1 } ";
  const std::pair<std::string, const char*> cases[] = {
      {"", "pad: x is required"},
      {"x { values: 1 }", "x has no dtype"},
      {"x { dtype: 99 }", "x: dtype has the unknown number 99"},
      {"x { dtype: DTYPE_U8 shape: 2 }", "x holds 0 bytes, but u8 [2] needs 2"},
      {"x { dtype: DTYPE_U8 shape: -1 }", "negative length"},
      {"x { dtype: DTYPE_U8 shape: 3 values: 1 }", "needs 3 values, not 1"},
      {"x { dtype: DTYPE_U8 values: 256 }", "x: element 0: 256 is outside the range of u8"},
      {"x { dtype: DTYPE_U8 values: 1 data: 'a' }", "both data and values"},
      {"x { dtype: DTYPE_U8 shared_memory {} }", "names no region"},
      {"x { stored: 'abc' }", "64 hexadecimal digits"},
      {"x { shape: 1 stored: '" + std::string(64, 'a') + "' }", "leave them out"},
      {"x { ref: 'a' }", "only a step's tensors"},
      {"x { file: 'a.npy' }", "only a model's own steps"},
      {x + "mode: 17", "mode has the unknown number 17; there are constant, reflect"},
      {x + "value {}", "value needs one of"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(DecodeOperatorRequest(FromText<v1::PadRequest>(text), {}),
                FailsWith(kRefused, cause));
  }
  auto newer = FromText<v1::PadRequest>(x);
  ASSERT_OK(DecodeOperatorRequest(newer, {}));
  v1::PadRequest::GetReflection()->MutableUnknownFields(&newer)->AddVarint(40, 1);
  EXPECT_THAT(DecodeOperatorRequest(newer, {}), FailsWith(kRefused, "unknown field number 40"));
}

TEST(Requests, BadPipelinesNameTheirStep) {
  const std::string step = "steps { transpose { x { ref: 'x' } } } ";
  const std::pair<std::string, const char*> cases[] = {
      {"", "has neither"},
      {step + "model: 'm'", "has both"},
      {step + step, "step 1 of 2 needs a name"},
      {"steps { output: 'a' }", "step \"a\": it has no operator"},
      {"steps { output: 'a' pad {} }", "step \"a\": pad: x is required"},
      {"steps { pad { x { ref: 'x' shape: 1 } } }", "excludes its other fields"},
      {"steps { pad { x { file: 'a.npy' } } }", "names a file"},
      {step + "inputs { name: 'x' file: 'a.npy' }", "names a file"},
      {step + "inputs { dtype: DTYPE_U8 values: 1 }", "`inputs` needs a name"},
      {step + "outputs {}", "`outputs` needs a name"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(DecodeRunRequest(FromText<v1::RunRequest>(text), {}), FailsWith(kRefused, cause));
  }
}

TEST(Requests, TensorsGivenInPlaceBecomeInputs) {
  ASSERT_OK_AND_ASSIGN(const WireRequest request, DecodeRunRequest(FromText<v1::RunRequest>(R"(
      inputs { name: "x" dtype: DTYPE_U8 chunked: true }
      steps { output: "fc" pointwise_conv { x { ref: "x" } weights { dtype: DTYPE_U8 data: "a" } } }
      steps { transpose { x { ref: "fc" } } }
      outputs { name: "fc" }
      outputs { name: "y" shared_memory { region: "r" offset: 8 } })"),
                                                                   {}));
  EXPECT_THAT(request.inputs,
              ElementsAre(Field(&WireTensor::name, "x"), Field(&WireTensor::name, "fc.weights")));
  EXPECT_THAT(request.pipeline.steps.at(0).inputs, ElementsAre("x", "fc.weights", ""));
  EXPECT_EQ(request.pipeline.steps.at(1).output, "y");
  EXPECT_FALSE(request.destinations.at(0).has_value());
  EXPECT_EQ(request.destinations.at(1).value().offset, 8);
}

TEST(Errors, KeepAllThatProgramsRead) {
  const absl::Status busy =
      WithRetryAfter(WithReason(absl::ResourceExhaustedError("busy"), Reason::kQueueFull),
                     std::chrono::milliseconds(20));
  for (const absl::Status& error :
       {busy, WithMissingTensors(absl::NotFoundError("gone"), {"a", "b"}),
        WithReason(MessageTooLarge("large"), Reason::kLimitExceeded)}) {
    v1::Error message;
    EncodeError(error, message);
    EXPECT_EQ(DecodeError(message), error);
    EXPECT_EQ(WithErrorTrailer({error.code(), error.message()}, TrailersOf(error).at(0).second),
              error);
  }
  EXPECT_THAT(TrailersOf(busy), ElementsAre(Pair("opserve-error-bin", ::testing::_),
                                            Pair("opserve-reason", "queue_full"),
                                            Pair("grpc-retry-pushback-ms", "20")));
  EXPECT_EQ(DecodeError({}).code(), absl::StatusCode::kUnknown);
}

// The digests are sha256sum's, of the lines that docs/api.md defines.
TEST(TensorId, FollowsItsDefinition) {
  EXPECT_EQ(TensorId(Tensor::Of<uint8_t>({1, 2}, {'a', 'b'})),
            "b3ac8c787e867f648a45b492fbe42796ca4b164d819d1736c34dd854d5664a0d");
  EXPECT_EQ(TensorId(Tensor::Of<int8_t>({2}, {'a', 'b'}, {{0.5, 2}, {-1, 0}, 0})),
            "395eae0d29ed02beeed957e9587a1af87dfa76c8603a5d9ec5432777ab413580");
  Payload pieces(Bytes::Own(std::string("a")));
  pieces.Append(Bytes::Own(std::string("b")));
  EXPECT_EQ(TensorId({DType::kU8, {1, 2}}, pieces),
            TensorId(Tensor::Of<uint8_t>({1, 2}, {'a', 'b'})));
}

}  // namespace
}  // namespace opserve::wire
