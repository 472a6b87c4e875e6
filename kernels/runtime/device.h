// One OpenCL context, with its memory pools and its program cache.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/launch_plan.h"
#include "kernels/runtime/buffer.h"
#include "kernels/runtime/discovery.h"

namespace opserve {

class BufferPool;
class Program;
class ProgramCache;

struct DeviceOptions {
  std::filesystem::path cache_dir = {};  // Empty: keep programs in memory only.
  int64_t max_disk_cache_bytes = int64_t{1} << 30;
  int64_t max_programs = 1024;                  // In memory.
  int64_t max_pooled_bytes = int64_t{1} << 30;  // Idle in each pool: the device's and the host's.
  bool zero_copy = true;  // Let kernels work in host memory, if the device is the host.
  // If set, child processes build the programs, each within this time. See compiler.h.
  std::optional<std::chrono::seconds> max_build_time = {};
  // Gets a line as each build from source begins and ends. It may be empty.
  std::function<void(const std::string&)> on_build = {};
};

struct DeviceCounts {
  int64_t programs_built = 0;   // From source.
  int64_t programs_loaded = 0;  // From the disk cache.
  int64_t programs_cached = 0;  // In memory now.
  int64_t used_bytes = 0;       // In buffers that someone holds.
  int64_t pooled_bytes = 0;     // In buffers that wait to be used again.
};

// Whether a program may be dropped from memory to make room for others.
enum class ProgramLife { kEvictable, kKept };

// A launch plan whose programs are built and whose tables are on the device.
struct LoadedPlan {
  LaunchPlan plan;
  std::vector<std::shared_ptr<const Program>> programs;  // One for each launch.
  std::vector<Buffer> tables;
};

// Thread-safe. Buffers may outlive it. A failed allocation gives RESOURCE_EXHAUSTED with
// Reason::kOutOfMemory, and a lost device UNAVAILABLE with Reason::kDeviceFailed.
class Device {
 public:
  // Plans follow `info.traits`, which a caller may change first to get the other kernel shape.
  static absl::StatusOr<std::unique_ptr<Device>> Open(DeviceInfo info,
                                                      const DeviceOptions& options);
  ~Device();

  const DeviceInfo& info() const { return info_; }
  const DeviceTraits& traits() const { return info_.traits; }
  cl_context context() const { return context_; }
  DeviceCounts counts() const;

  // Whether every buffer has both a `host` and a `device` side, so that nothing needs moving.
  bool zero_copy() const { return zero_copy_; }

  // Memory for kernels.
  absl::StatusOr<Buffer> Allocate(int64_t bytes);

  // Whether it is a GPU whose kernels can use the host's memory.
  bool has_remote_memory() const { return remote_pool_ != nullptr; }
  // Such memory, with both sides. For a few kilobytes, it takes less time than a transfer.
  absl::StatusOr<Buffer> AllocateRemote(int64_t bytes);

  // Host memory that moves to and from the device at full speed.
  absl::StatusOr<Buffer> AllocateHost(int64_t bytes);

  // Makes a caller's page-aligned `memory` as fast to move as that of AllocateHost, for as long as
  // the result lives. `owner` is released once the driver has let go of the memory.
  absl::StatusOr<Buffer> Pin(std::span<std::byte> memory, std::shared_ptr<const void> owner);

  // Whether kernels of this device can use `buffer`.
  bool Owns(const Buffer& buffer) const;

  // Frees the buffers that wait to be used again.
  void FreeIdleBuffers();

  // Whether Load would find every program of `plan` in memory.
  bool HasPrograms(const LaunchPlan& plan) const;

  // Whether it would find each in memory or on disk, and so not wait for a compiler.
  bool HasBinaries(const LaunchPlan& plan) const;

  // Builds missing programs on the calling thread, each once however many callers miss together.
  // The plan's groups may turn out too large: see group_limits.h.
  absl::StatusOr<LoadedPlan> Load(LaunchPlan plan, ProgramLife life = ProgramLife::kEvictable);

 private:
  Device() = default;

  DeviceInfo info_;
  bool zero_copy_ = false;
  cl_context context_ = nullptr;
  cl_command_queue mapping_queue_ = nullptr;  // Maps host memory, and runs nothing.
  std::shared_ptr<BufferPool> device_pool_;
  std::shared_ptr<BufferPool> host_pool_;    // The same pool under zero copy.
  std::shared_ptr<BufferPool> remote_pool_;  // Null if the device cannot use such memory.
  std::shared_ptr<ProgramCache> programs_;
};

}  // namespace opserve
