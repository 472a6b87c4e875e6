// Built programs: in memory, else on disk, else from source.
#pragma once

#include <atomic>
#include <future>
#include <mutex>
#include <unordered_map>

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

  // The first caller to miss builds, and the others wait for it. A failure is not remembered.
  Result Get(const ProgramSpec& spec);

  void AddCounts(DeviceCounts& counts) const;

 private:
  struct Entry {
    std::shared_future<Result> program;
    int64_t last_use = 0;

    bool ready() const;
  };

  Result Build(const ProgramSpec& spec);
  Result FromBinary(const std::string& binary, const std::string& options) const;
  Result FromSource(const std::string& source, const std::string& options) const;
  void EvictOne();

  const cl::Context context_;
  const cl::Device device_;
  const std::string identity_;  // Of the device, driver and platform.
  const size_t max_programs_;
  const DiskCache disk_;
  std::atomic<int64_t> built_ = 0;
  std::atomic<int64_t> loaded_ = 0;

  mutable std::mutex mutex_;  // Guards everything below.
  std::unordered_map<std::string, Entry> entries_;
  int64_t clock_ = 0;
};

}  // namespace opserve
