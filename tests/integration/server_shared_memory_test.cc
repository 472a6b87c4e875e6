#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "tests/integration/server_raw.h"
#include "tests/integration/server_support.h"

namespace opserve::testing {
namespace {

using absl::StatusCode;

class SharedBytes : public ServerTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(SharedBytes, ABatchMixesSharedMemoryAndMessages) {
  StartServer({"--shared_memory", "--max_batch_size=3", kWaitForFullBatches, GetParam()});
  for (const size_t size : {101, 100001}) {
    ASSERT_OK_AND_ASSIGN(const SharedMemory memory, client().CreateSharedMemory(4 * size + 1));
    std::vector<Request> requests;
    for (size_t i = 0; i < 2; ++i) {
      const Tensor x = SomeBytes(size, i);
      std::ranges::copy(x.bytes.view(), memory.bytes().begin() + i * size);
      requests.push_back(Copy(SharedTensor{x.spec, memory.Slice(i * size, size)}));
    }
    requests.push_back(Copy(SomeBytes(size, 2)));
    requests[1].shared_outputs.emplace("y", memory.Slice(2 * size, size));
    requests[2].shared_outputs.emplace("y", memory.Slice(3 * size));
    const auto answers = RunTogether(client(), requests);
    for (size_t i = 0; i < 3; ++i) {
      ASSERT_OK(answers[i]);
      EXPECT_EQ(answers[i]->outputs[0].tensor, SomeBytes(size, i));
    }
    EXPECT_EQ(memory.bytes().back(), std::byte{0});
  }
}

TEST_P(SharedBytes, ABatchFindsItsTensorsInAnySlots) {
  StartServer({"--shared_memory", "--max_batch_size=8", kWaitForFullBatches, GetParam()});
  constexpr size_t kSize = 40001, kSlots = 12;
  using Slots = std::array<size_t, 8>;
  const Slots end_to_end{4, 5, 6, 7, 8, 9, 10, 11}, backwards{11, 10, 9, 8, 7, 6, 5, 4},
      two_spacings{11, 0, 2, 5, 1, 8, 3, 6}, repeated{3, 3, 7, 7, 11, 3, 0, 0};
  for (const auto& [sources, targets] : {std::pair(end_to_end, end_to_end),
                                         {end_to_end, backwards},
                                         {two_spacings, two_spacings},
                                         {repeated, two_spacings}}) {
    ASSERT_OK_AND_ASSIGN(const SharedMemory x, client().CreateSharedMemory(kSlots * kSize));
    ASSERT_OK_AND_ASSIGN(const SharedMemory y, client().CreateSharedMemory(kSlots * kSize));
    std::vector<std::byte> expected(kSlots * kSize);
    std::vector<Request> requests;
    for (size_t i = 0; i < sources.size(); ++i) {
      const Tensor own = SomeBytes(kSize, sources[i]);
      std::ranges::copy(own.bytes.view(), x.bytes().subspan(sources[i] * kSize).begin());
      std::ranges::copy(own.bytes.view(), std::span(expected).subspan(targets[i] * kSize).begin());
      requests.push_back(Copy(SharedTensor{own.spec, x.Slice(sources[i] * kSize, kSize)}));
      requests.back().shared_outputs.emplace("y", y.Slice(targets[i] * kSize, kSize));
    }
    for (const auto& answer : RunTogether(client(), requests)) ASSERT_OK(answer);
    EXPECT_TRUE(std::ranges::equal(y.bytes(), expected));
  }
}

TEST_P(SharedBytes, AResultMayOverwriteItsInput) {
  StartServer({"--shared_memory", GetParam()});
  ASSERT_OK_AND_ASSIGN(const SharedMemory memory, client().CreateSharedMemory(200000));
  const Tensor x = SomeBytes(100000);
  std::ranges::copy(x.bytes.view(), memory.bytes().begin());
  Request request =
      Request::Of(ConvertOptions{.y_dtype = DType::kU16}, {SharedTensor{x.spec, memory}});
  request.shared_outputs.emplace("y", memory);
  ASSERT_OK_AND_ASSIGN(const Response response, client().Run(request));
  EXPECT_EQ(response.outputs[0].tensor, client().Convert(x, {.y_dtype = DType::kU16}).value());
}

INSTANTIATE_TEST_SUITE_P(Server, SharedBytes,
                         ::testing::Values("--zero_copy=true", "--zero_copy=false"));

// An object of 8,192 bytes, which the test registers by hand.
class RawRegions : public ServerTest {
 protected:
  void SetUp() override { ASSERT_EQ(ftruncate(file_, 8192), 0); }
  ~RawRegions() override {
    close(file_);
    shm_unlink(key_.c_str());
  }

  absl::Status Register(const std::string& name, const std::string& key, uint64_t offset,
                        uint64_t size) {
    v1::RegisterSharedMemoryRequest request;
    request.set_name(name);
    request.set_key(key);
    request.set_offset(offset);
    request.set_byte_size(size);
    return RawClient(server().address())
        .Call<v1::RegisterSharedMemoryResponse>(wire::kRegisterSharedMemory, request)
        .status();
  }

  absl::Status Unregister(const std::string& name) {
    v1::UnregisterSharedMemoryRequest request;
    request.set_name(name);
    return RawClient(server().address())
        .Call<v1::UnregisterSharedMemoryResponse>(wire::kUnregisterSharedMemory, request)
        .status();
  }

  // Four bytes of a region, as the server reads them.
  absl::StatusOr<std::string> Peek(const std::string& region, uint64_t offset, uint64_t size = 0) {
    v1::RunRequest request = RawCopy(4);
    request.mutable_inputs(0)->clear_data();
    v1::SharedMemory& place = *request.mutable_inputs(0)->mutable_shared_memory();
    place.set_region(region);
    place.set_offset(offset);
    place.set_byte_size(size);
    ASSIGN_OR_RETURN(const auto response,
                     RawClient(server().address()).Call<v1::RunResponse>(wire::kRun, request));
    return response.outputs(0).data();
  }

  const std::string key_ = "/opserve-test-" + std::to_string(getpid());
  const int file_ = shm_open(key_.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
};

TEST_F(RawRegions, AreOffWithoutTheFlag) {
  EXPECT_THAT(Register("r", key_, 0, 16),
              FailsWith(StatusCode::kFailedPrecondition, "--shared_memory"));
  EXPECT_THAT(Peek("r", 0), FailsWith(StatusCode::kFailedPrecondition, "--shared_memory"));
}

TEST_F(RawRegions, RegistrationIsChecked) {
  StartServer({"--shared_memory", "--max_regions=1"});
  for (const std::string& key :
       {std::string(), std::string("/.."), "/a" + key_, "/" + key_, key_ + '\0'}) {
    EXPECT_THAT(Register("r", key, 0, 16), FailsWith(StatusCode::kInvalidArgument, "plain name"));
  }
  EXPECT_THAT(Register("r", key_ + "-absent", 0, 16),
              FailsWith(StatusCode::kInvalidArgument, "cannot open"));
  EXPECT_THAT(Register("r", key_, 1, 8192), FailsWith(StatusCode::kInvalidArgument, "8192 bytes"));
  EXPECT_THAT(Register("r", key_, 1, UINT64_MAX),
              FailsWith(StatusCode::kInvalidArgument, "too few"));
  ASSERT_OK(Register("r", key_, 0, 8192));
  EXPECT_THAT(Register("r", key_, 0, 16), FailsWith(StatusCode::kAlreadyExists, "\"r\""));
  EXPECT_THAT(Register("s", key_, 0, 16),
              FailsWith(StatusCode::kResourceExhausted, "--max_regions=1"));
}

TEST_F(RawRegions, EachUseIsChecked) {
  StartServer({"--shared_memory"});
  ASSERT_EQ(pwrite(file_, "abcdef", 6, 5001), 6);
  ASSERT_OK(Register("r", key_, 5001, 6));
  EXPECT_EQ(Peek("r", 2).value_or(""), "cdef");
  EXPECT_THAT(Peek("r", 3), FailsWith(StatusCode::kInvalidArgument, "only 3"));
  EXPECT_THAT(Peek("r", 0, 3), FailsWith(StatusCode::kInvalidArgument, "only 3"));
  EXPECT_THAT(Peek("r", UINT64_MAX, 5), FailsWith(StatusCode::kInvalidArgument, "too few"));
  EXPECT_THAT(Peek("s", 0), FailsWith(StatusCode::kNotFound, "\"s\""));
  ASSERT_EQ(ftruncate(file_, 100), 0);
  EXPECT_THAT(Peek("r", 0), FailsWith(StatusCode::kInvalidArgument, "shrunk"));
}

TEST_F(RawRegions, OutputsMayNotOverlap) {
  StartServer({"--shared_memory"});
  ASSERT_OK(Register("r", key_, 0, 8192));
  ASSERT_OK(Register("s", key_.substr(1), 5000, 0));
  // Writes four bytes at offset 5004 of the object, and four more where it is told.
  const auto run = [&](const std::string& region, uint64_t offset) {
    v1::RunRequest request = RawCopy(4);
    request.mutable_steps(0)->set_output("y");
    *request.add_steps() = v1::Step(request.steps(0));
    request.mutable_steps(1)->set_output("z");
    const auto put = [&](const std::string& name, const std::string& in, uint64_t at) {
      v1::Output& output = *request.add_outputs();
      output.set_name(name);
      output.mutable_shared_memory()->set_region(in);
      output.mutable_shared_memory()->set_offset(at);
    };
    put("y", "r", 5004);
    put("z", region, offset);
    return RawClient(server().address()).Call<v1::RunResponse>(wire::kRun, request).status();
  };
  for (const uint64_t offset : {1, 4, 7}) {
    EXPECT_THAT(run("r", 5000 + offset), FailsWith(StatusCode::kInvalidArgument, "overlap"));
    EXPECT_THAT(run("s", offset), FailsWith(StatusCode::kInvalidArgument, "overlap"));
  }
  for (const uint64_t offset : {0, 8}) {
    EXPECT_OK(run("r", 5000 + offset));
    EXPECT_OK(run("s", offset));
  }
}

TEST_F(RawRegions, UnregisteringLetsACallInFlightFinish) {
  StartServer({"--shared_memory", "--max_batch_size=2", kWaitForFullBatches});
  ASSERT_EQ(pwrite(file_, "abcd", 4, 0), 4);
  ASSERT_OK(Register("r", key_, 0, 4));
  auto waiting = std::async([&] { return Peek("r", 0); });
  EXPECT_TRUE(Reaches(server(), "waiting_jobs", 1));
  EXPECT_OK(Unregister("r"));
  EXPECT_THAT(Unregister("r"), FailsWith(StatusCode::kNotFound, "\"r\""));
  EXPECT_OK(RawClient(server().address()).Call<v1::RunResponse>(wire::kRun, RawCopy(4)));
  EXPECT_EQ(waiting.get().value_or(""), "abcd");
}

}  // namespace
}  // namespace opserve::testing
