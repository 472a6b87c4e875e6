// The program cache, the buffer pools and the choice of a device.
#include <unistd.h>

#include <fstream>
#include <thread>

#include "kernels/runtime/queue.h"
#include "tests/kernels/harness.h"
#include "tests/support/status_matchers.h"

namespace opserve::testing {
namespace {

namespace fs = std::filesystem;

class Runtime : public ::testing::Test {
 protected:
  ~Runtime() override { fs::remove_all(folder_); }

  std::unique_ptr<Device> Open(DeviceOptions options = {}) const {
    options.cache_dir = folder_;
    return Device::Open(TestDevice().info(), options).value();
  }

  // A plan of one program, which differs for each `to`.
  static LaunchPlan Converting(DType to, int64_t elements = 3) {
    return Plan(ConvertOptions{to}, {TensorSpec{DType::kU8, {elements}}}, 1, TestDevice().traits())
        .value();
  }

  static void ExpectConverts(Device& device) {
    const std::array<uint8_t, 3> x{1, 2, 255};
    std::array<float, 3> y{};
    ASSERT_OK_AND_ASSIGN(const LoadedPlan plan, device.Load(Converting(DType::kF32)));
    ASSERT_OK_AND_ASSIGN(const Buffer input, device.Allocate(sizeof(x)));
    ASSERT_OK_AND_ASSIGN(const Buffer output, device.Allocate(sizeof(y)));
    ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open(device));
    EXPECT_OK(queue->Write(std::as_bytes(std::span(x)), input));
    EXPECT_OK(queue->Run(plan, {{&input, 1}, {&output, 1}, {}}));
    EXPECT_OK(queue->Read(output, 0, std::as_writable_bytes(std::span(y))));
    ASSERT_OK_AND_ASSIGN(const QueueReport report, queue->Finish());
    EXPECT_EQ(report.launches, 1);
    EXPECT_THAT(y, ::testing::ElementsAre(1, 2, 255));
  }

  std::vector<fs::path> CachedFiles() const {
    std::vector<fs::path> files;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_)) {
      if (entry.is_regular_file()) files.push_back(entry.path());
    }
    return files;
  }

  int64_t CachedBytes() const {
    int64_t bytes = 0;
    for (const fs::path& file : CachedFiles()) bytes += static_cast<int64_t>(fs::file_size(file));
    return bytes;
  }

  const fs::path folder_ = fs::temp_directory_path() / absl::StrCat("opserve-runtime-", getpid());
};

TEST_F(Runtime, ConcurrentMissesBuildOnce) {
  const auto device = Open();
  const LaunchPlan plan = Converting(DType::kF32);
  EXPECT_FALSE(device->HasPrograms(plan));
  {
    std::array<std::jthread, 6> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] { EXPECT_OK(device->Load(plan)); });
    }
  }
  EXPECT_EQ(device->counts().programs_built, 1);
  EXPECT_EQ(device->counts().programs_loaded, 0);
  EXPECT_TRUE(device->HasPrograms(Converting(DType::kF32, 1'000'003)));
}

TEST_F(Runtime, ReopeningBuildsNothing) {
  ExpectConverts(*Open());
  const auto device = Open();
  ExpectConverts(*device);
  EXPECT_EQ(device->counts().programs_built, 0);
  EXPECT_EQ(device->counts().programs_loaded, 1);
}

TEST_F(Runtime, DamagedCacheFilesAreRebuilt) {
  ExpectConverts(*Open());
  for (const bool truncate : {true, false}) {
    for (const fs::path& file : CachedFiles()) {
      const auto middle = fs::file_size(file) / 2;
      if (truncate) {
        fs::resize_file(file, middle);
      } else {
        std::fstream(file, std::ios::in | std::ios::out).seekp(static_cast<int64_t>(middle))
            << "damage";
      }
    }
    const auto device = Open();
    ExpectConverts(*device);
    EXPECT_EQ(device->counts().programs_built, 1);
  }
  const auto device = Open();
  ExpectConverts(*device);
  EXPECT_EQ(device->counts().programs_built, 0);
}

TEST_F(Runtime, UnusableCacheFolderCostsOnlyTime) {
  std::ofstream(folder_) << "a file, not a folder";
  ExpectConverts(*Open());
}

TEST_F(Runtime, CachesKeepToTheirBounds) {
  ASSERT_OK(Open()->Load(Converting(DType::kF32)));
  const int64_t bound = CachedBytes() * 3 / 2;
  ASSERT_GT(bound, 0);
  const auto device = Open({.max_disk_cache_bytes = bound, .max_programs = 2});
  for (const DType to : {DType::kS8, DType::kU64, DType::kF32}) {
    ASSERT_OK(device->Load(Converting(to)));
    EXPECT_LE(CachedBytes(), bound);
  }
  EXPECT_EQ(device->counts().programs_cached, 2);
  EXPECT_FALSE(device->HasPrograms(Converting(DType::kS8)));
}

TEST_F(Runtime, PoolReusesABufferOnlyAfterItsLastCopy) {
  const auto device = Open();
  ASSERT_OK_AND_ASSIGN(Buffer first, device->Allocate(100'000));
  const cl_mem memory = first.device;
  Buffer copy = std::exchange(first, {});
  ASSERT_OK_AND_ASSIGN(const Buffer second, device->Allocate(100'000));
  EXPECT_NE(second.device, memory);
  EXPECT_EQ(device->counts().pooled_bytes, 0);

  copy = {};
  EXPECT_GE(device->counts().pooled_bytes, 100'000);
  ASSERT_OK_AND_ASSIGN(const Buffer third, device->Allocate(100'000));
  EXPECT_EQ(third.device, memory);
  EXPECT_EQ(device->counts().pooled_bytes, 0);
  EXPECT_GE(device->counts().used_bytes, 200'000);
}

TEST_F(Runtime, PoolKeepsToItsBound) {
  const auto device = Open({.max_pooled_bytes = 3 << 20});
  std::vector<Buffer> buffers(8);
  for (Buffer& buffer : buffers) buffer = device->Allocate(1 << 20).value();
  buffers.clear();
  EXPECT_EQ(device->counts().used_bytes, 0);
  EXPECT_LE(device->counts().pooled_bytes, 3 << 20);
}

TEST_F(Runtime, ImpossibleAllocationLeavesTheDeviceUsable) {
  const auto device = Open({.zero_copy = false});
  EXPECT_THAT(device->Allocate(int64_t{1} << 60),
              FailsWith(absl::StatusCode::kResourceExhausted, ""));
  ExpectConverts(*device);
}

TEST(ChooseDevice, PrefersAGpuUnlessTold) {
  std::vector<DeviceInfo> devices(2);
  devices[0].kind = "cpu";
  devices[1].kind = "gpu";
  devices[1].index = 1;
  for (const auto& [choice, index] :
       {std::pair{"auto", 1}, {"gpu", 1}, {"cpu", 0}, {"0", 0}, {"1", 1}}) {
    ASSERT_OK_AND_ASSIGN(const DeviceInfo chosen, ChooseDevice(devices, choice));
    EXPECT_EQ(chosen.index, index) << choice;
  }
  for (const char* choice : {"2", "-1", "tpu"}) {
    EXPECT_FALSE(ChooseDevice(devices, choice).ok()) << choice;
  }

  devices.pop_back();
  EXPECT_OK(ChooseDevice(devices, "auto"));
  EXPECT_FALSE(ChooseDevice(devices, "gpu").ok());
  EXPECT_THAT(std::string(ChooseDevice({}, "auto").status().message()),
              ::testing::HasSubstr("pocl"));
}

}  // namespace
}  // namespace opserve::testing
