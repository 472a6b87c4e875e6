#include "kernels/runtime/device.h"

#include <algorithm>

#include "core/status_macros.h"
#include "kernels/runtime/buffer_pool.h"
#include "kernels/runtime/memory.h"
#include "kernels/runtime/program_cache.h"

namespace opserve {

absl::StatusOr<std::unique_ptr<Device>> Device::Open(DeviceInfo info,
                                                     const DeviceOptions& options) {
  cl_int error = CL_SUCCESS;
  const cl::Context context(cl::Device(info.id), nullptr, nullptr, nullptr, &error);
  RETURN_IF_ERROR(ClStatus(error, "opening " + info.name));
  const cl::CommandQueue queue(context, cl::Device(info.id), 0, &error);
  RETURN_IF_ERROR(ClStatus(error, "opening " + info.name));
  const auto pool = [&](BufferPool::Allocator allocate, int slack = 1) {
    return std::make_shared<BufferPool>(std::move(allocate), options.max_pooled_bytes,
                                        info.max_allocation_bytes, slack);
  };

  std::unique_ptr<Device> device(new Device);
  device->zero_copy_ = options.zero_copy && info.kind == "cpu" && SupportsZeroCopy(queue);
  if (device->zero_copy_) {
    device->device_pool_ =
        pool([context](int64_t size) { return NewZeroCopyMemory(context, size); });
    device->host_pool_ = device->device_pool_;
  } else {
    // Freeing stalls a GPU, so batches of all sizes share a few large buffers.
    device->device_pool_ =
        pool([context](int64_t size) { return NewDeviceMemory(context, size); }, /*slack=*/4);
    device->host_pool_ = pool([queue](int64_t size) { return NewPinnedMemory(queue, size); });
    device->mapping_queue_ = queue();  // The host pool keeps it alive.
    if (options.zero_copy && info.traits.nvidia > 0 && SupportsRemoteMemory(queue)) {
      device->remote_pool_ = pool([queue](int64_t size) { return NewRemoteMemory(queue, size); });
    }
  }
  device->programs_ = std::make_shared<ProgramCache>(context, info, options);
  info.traits.refuses = std::bind_front(&ProgramCache::Refuses, device->programs_);
  device->context_ = context();  // The program cache keeps it alive.
  device->info_ = std::move(info);
  return device;
}

Device::~Device() = default;

DeviceCounts Device::counts() const {
  DeviceCounts counts{.used_bytes = device_pool_->used_bytes(),
                      .pooled_bytes = device_pool_->idle_bytes()};
  for (const BufferPool* pool : {host_pool_.get(), remote_pool_.get()}) {
    if (pool == nullptr || zero_copy_) continue;
    counts.used_bytes += pool->used_bytes();
    counts.pooled_bytes += pool->idle_bytes();
  }
  programs_->AddCounts(counts);
  return counts;
}

absl::StatusOr<Buffer> Device::Allocate(int64_t bytes) { return device_pool_->Take(bytes); }

absl::StatusOr<Buffer> Device::AllocateRemote(int64_t bytes) { return remote_pool_->Take(bytes); }

absl::StatusOr<Buffer> Device::AllocateHost(int64_t bytes) { return host_pool_->Take(bytes); }

absl::StatusOr<Buffer> Device::Pin(std::span<std::byte> memory, std::shared_ptr<const void> owner) {
  if (memory.empty()) return Buffer{};
  const cl::Context context(context_, /*retainObject=*/true);
  ASSIGN_OR_RETURN(const Buffer wrapped, WrapMemory(context, memory, std::move(owner)));
  if (zero_copy_) return wrapped;
  return KeepMapped(cl::CommandQueue(mapping_queue_, /*retainObject=*/true), wrapped,
                    CL_MAP_READ | CL_MAP_WRITE);
}

bool Device::Owns(const Buffer& buffer) const {
  return buffer.device != nullptr &&
         cl::Buffer(buffer.device, /*retainObject=*/true).getInfo<CL_MEM_CONTEXT>()() == context_;
}

void Device::FreeIdleBuffers() {
  device_pool_->Clear();
  host_pool_->Clear();
  if (remote_pool_) remote_pool_->Clear();
}

bool Device::HasPrograms(const LaunchPlan& plan) const {
  return std::all_of(plan.launches.begin(), plan.launches.end(),
                     [&](const Launch& launch) { return programs_->Has(launch.program); });
}

bool Device::HasBinaries(const LaunchPlan& plan) const {
  return std::all_of(plan.launches.begin(), plan.launches.end(), [&](const Launch& launch) {
    return programs_->Has(launch.program) || programs_->IsOnDisk(launch);
  });
}

absl::StatusOr<LoadedPlan> Device::Load(LaunchPlan plan, ProgramLife life) {
  LoadedPlan loaded;
  for (const Launch& launch : plan.launches) {
    ASSIGN_OR_RETURN(loaded.programs.emplace_back(), programs_->Get(launch, life));
  }
  for (std::vector<std::byte>& table : plan.tables) {
    const cl::Context context(context_, /*retainObject=*/true);
    ASSIGN_OR_RETURN(loaded.tables.emplace_back(), NewConstantMemory(context, table));
  }
  loaded.plan = std::move(plan);
  return loaded;
}

}  // namespace opserve
