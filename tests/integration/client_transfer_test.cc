// How tensors travel: in messages, in chunks, by their ids and through shared memory.
#include <cstring>
#include <filesystem>

#include "tests/integration/fixture.h"

namespace opserve::testing {
namespace {

using ClientTransfer = ServerTest;
constexpr auto kRefused = absl::StatusCode::kInvalidArgument;

const ReshapeOptions kFlat{.shape = {-1}};

Tensor Noise(int64_t size, uint32_t seed = 1) { return RandomTensor(DType::kU8, {size}, seed); }

void ExpectEcho(const Client& client, const Input& input, const Tensor& expected) {
  ASSERT_OK_AND_ASSIGN(const Tensor y, client.Reshape(input, kFlat));
  EXPECT_EQ(y, expected);
}

TEST_F(ClientTransfer, LargeMessagesNeedNoSetting) {
  const Tensor x = Noise(9 << 20);
  ExpectEcho(client(), x, x);
}

TEST_F(ClientTransfer, ResultsAreAlignedAndOutliveTheirClient) {
  const Tensor a = Noise(1 << 20, 1);
  const Tensor b = Noise(1 << 20, 2);
  std::optional<Client> brief = server().NewClient();
  ExpectEcho(*brief, b, b);  // Leaves a block to reuse.
  ASSERT_OK_AND_ASSIGN(const Tensor first, brief->Reshape(a, kFlat));
  ASSERT_OK_AND_ASSIGN(const Tensor second, brief->Reshape(b, kFlat));
  ASSERT_OK_AND_ASSIGN(const Tensor small, brief->Reshape(Noise(3), kFlat));
  brief.reset();
  EXPECT_EQ(first, a);
  EXPECT_EQ(second, b);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(first.bytes.data()) % 64, 0);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(small.bytes.data()) % 64, 0);
}

TEST_F(ClientTransfer, SizesAroundTheMessageLimit) {
  constexpr int64_t kLimit = 64 << 10;
  StartServer({absl::StrCat("--max_message_bytes=", kLimit)});
  for (const int64_t size : {kLimit - 300, kLimit - 20, kLimit - 1, kLimit, 100 * kLimit + 1}) {
    SCOPED_TRACE(size);
    const Tensor x = Noise(size);
    const Client fresh = server().NewClient();
    ExpectEcho(fresh, x, x);  // It learns the limit,
    ExpectEcho(fresh, x, x);  // and then knows it.
  }
}

TEST_F(ClientTransfer, SeveralTensorsInChunks) {
  StartServer({"--max_message_bytes=65536"});
  const std::vector<Tensor> tensors = {Noise(200'000), Noise(0), Noise(5, 2), Noise(70'000, 3)};
  std::vector<Expr> outputs;
  for (const Tensor& tensor : tensors) outputs.push_back(Expr(tensor).Reshape(kFlat));
  ASSERT_OK_AND_ASSIGN(const Response response, client().RunAsync(Expr::ToRequest(outputs)).get());
  ASSERT_EQ(response.outputs.size(), tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) EXPECT_EQ(response.outputs[i].tensor, tensors[i]);

  EXPECT_THAT(client().Reshape(Noise(8 << 20), {.shape = {7}}), FailsWith(kRefused, "reshape"));
}

TEST_F(ClientTransfer, ASmallRequestWithAHugeResult) {
  StartServer({"--max_message_bytes=65536", "--max_tensor_bytes=1000000"});
  const Tensor x = Tensor::Of<uint8_t>({1}, {7});
  ASSERT_OK_AND_ASSIGN(const Tensor y,
                       client().Pad(x, {.before = {0}, .after = {499'999}, .value = 7}));
  EXPECT_EQ(y, Tensor::Of<uint8_t>({500'000}, std::vector<uint8_t>(500'000, 7)));
  EXPECT_THAT(client().Pad(x, {.before = {0}, .after = {2'000'000}}),
              FailsWith(absl::StatusCode::kResourceExhausted, "max_tensor_bytes"));
}

// Takes about 12 GiB of memory. Run it with --gtest_also_run_disabled_tests.
TEST_F(ClientTransfer, DISABLED_ThreeGibibytes) {
  constexpr int64_t kSize = int64_t{3} << 30;
  const Tensor x = Noise(kSize);
  ASSERT_OK_AND_ASSIGN(const Tensor y,
                       client().Convert(x, {.y_dtype = DType::kS8, .overflow = Overflow::kWrap},
                                        {.timeout = std::chrono::minutes(20)}));
  EXPECT_EQ(y, (Tensor{{DType::kS8, {kSize}}, x.bytes}));
}

TEST_F(ClientTransfer, StoredTensorsAreCarriedWhereTheyAreMissing) {
  const Tensor a = Noise(1000, 1);
  const Tensor b = Noise(1000, 2);
  ASSERT_OK_AND_ASSIGN(const StoredTensor eager, client().Store(a));
  ASSERT_OK_AND_ASSIGN(const StoredTensor lazy, StoredTensor::Of(b));
  EXPECT_EQ(Count("stored_tensors"), 1);
  ExpectEcho(client(), lazy, b);
  EXPECT_EQ(Count("stored_tensors"), 2);

  // Once it is there, a call takes one attempt.
  const int64_t requests = Count("requests");
  ExpectEcho(client(), eager, a);
  EXPECT_EQ(Count("requests"), requests + 1);

  ASSERT_OK(server().Restart());
  ASSERT_OK_AND_ASSIGN(
      const Response response,
      client().Run(Expr::ToRequest({Expr(eager).Reshape(kFlat), Expr(lazy).Reshape(kFlat)})));
  EXPECT_EQ(response.outputs.at(0).tensor, a);
  EXPECT_EQ(response.outputs.at(1).tensor, b);
  EXPECT_EQ(Count("stored_tensors"), 2);
}

TEST_F(ClientTransfer, MoreMissingTensorsThanADefaultTrailerHolds) {
  std::vector<Expr> outputs;
  for (uint32_t i = 0; i < 200; ++i) {
    outputs.push_back(Expr(StoredTensor::Of(Noise(8, i)).value()).Reshape(kFlat));
  }
  ASSERT_OK_AND_ASSIGN(const Response response, client().Run(Expr::ToRequest(outputs)));
  EXPECT_EQ(response.outputs.at(199).tensor, Noise(8, 199));
}

TEST_F(ClientTransfer, AStoredTensorPastTheMessageLimit) {
  StartServer({"--max_message_bytes=65536"});
  const Tensor x = Noise(300'000);
  ASSERT_OK_AND_ASSIGN(const StoredTensor stored, client().Store(x));
  ExpectEcho(client(), stored, x);
  EXPECT_EQ(Count("stored_tensors"), 1);
}

TEST_F(ClientTransfer, SharedMemoryInAndOutAndAfterARestart) {
  StartServer({"--shared_memory"});
  const Tensor x = Noise(5000);
  Tensor y;
  std::filesystem::path file;
  {
    ASSERT_OK_AND_ASSIGN(const SharedMemory memory, client().CreateSharedMemory(20'000));
    file = "/dev/shm/" + memory.region_name();
    EXPECT_TRUE(std::filesystem::exists(file));
    std::memcpy(memory.bytes().data() + 100, x.bytes.data(), x.bytes.size());
    const SharedTensor input{x.spec, memory.Slice(100)};
    ExpectEcho(client(), input, x);

    ASSERT_OK(server().Restart());
    Request request = Request::Of(kFlat, {input});
    request.shared_outputs.emplace("y", memory.Slice(10'000));
    ASSERT_OK_AND_ASSIGN(const Response response, client().Run(request));
    y = response.outputs.front().tensor;
    EXPECT_EQ(y.bytes.data(), memory.bytes().data() + 10'000);
    EXPECT_EQ(Count("regions"), 1);

    EXPECT_THAT(client().Reshape(SharedTensor{x.spec, memory.Slice(0, 0)}, kFlat),
                FailsWith(kRefused, "holds 0 bytes"));
    request.shared_outputs.at("y") = memory.Slice(0, 0);
    EXPECT_THAT(client().Run(request), FailsWith(kRefused, "is empty"));
  }
  EXPECT_EQ(y, x);
  EXPECT_EQ(Count("regions"), 0);
  EXPECT_FALSE(std::filesystem::exists(file));
}

TEST_F(ClientTransfer, SharedMemoryIsOffByDefault) {
  EXPECT_THAT(std::string(client().CreateSharedMemory(64).status().message()),
              ::testing::HasSubstr("--shared_memory"));
}

}  // namespace
}  // namespace opserve::testing
