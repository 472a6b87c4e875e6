// Built programs: in memory, else on disk, else from source.
#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "kernels/runtime/build.h"
#include "kernels/runtime/compiler.h"
#include "kernels/runtime/device.h"
#include "kernels/runtime/disk_cache.h"
#include "kernels/runtime/opencl.h"

namespace opserve {

// Thread-safe.
class ProgramCache {
 public:
  using Result = absl::StatusOr<std::shared_ptr<const Program>>;

  ProgramCache(cl::Context context, const DeviceInfo& device, const DeviceOptions& options);

  // Whether Get would return without waiting.
  bool Has(const ProgramSpec& spec);

  bool IsOnDisk(const Launch& launch) const;

  // The first caller to miss builds, and the others wait for it. After a failure, the next one
  // tries again.
  Result Get(const Launch& launch, ProgramLife life);

  // Whether Get has found the program's groups too large.
  bool Refuses(const ProgramSpec& spec) const;

  void AddCounts(DeviceCounts& counts) const;

 private:
  struct Entry {
    std::shared_future<Result> program;
    int64_t last_use = 0;
    bool kept = false;

    bool ready() const;
  };

  std::string DiskKeyOf(const BuildOrder& order) const;
  absl::StatusOr<cl::Program> Build(const Launch& launch);
  absl::StatusOr<std::string> Compile(const ProgramSpec& spec, const BuildOrder& order);
  void EvictOne();

  const cl::Context context_;
  const std::string identity_;  // Of the device, driver and platform.
  const size_t max_programs_;
  const DiskCache disk_;
  const std::function<void(const std::string&)> on_build_;
  std::optional<Compiler> compiler_;
  std::atomic<bool> any_refused_ = false;  // Saves every plan the lock, on most devices.
  std::atomic<int64_t> built_ = 0;
  std::atomic<int64_t> loaded_ = 0;

  mutable std::mutex mutex_;  // Guards everything below.
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_set<std::string> refused_;
  int64_t clock_ = 0;
};

}  // namespace opserve
