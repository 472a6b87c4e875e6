#include "kernels/runtime/memory.h"

#include <sys/mman.h>

#include "absl/strings/match.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

Buffer Holding(cl::Buffer memory, std::byte* host, int64_t size) {
  auto owner = std::make_shared<const cl::Buffer>(std::move(memory));
  return {.device = owner->get(), .host = host, .size = size, .owner = owner};
}

std::string Allocating(int64_t bytes) { return absl::StrCat("allocating ", bytes, " bytes"); }

absl::StatusOr<Buffer> Create(const cl::Context& context, cl_mem_flags flags, int64_t bytes,
                              void* contents = nullptr) {
  cl_int error = CL_SUCCESS;
  cl::Buffer memory(context, flags, bytes, contents, &error);
  RETURN_IF_ERROR(ClStatus(error, Allocating(bytes)));
  return Holding(std::move(memory), nullptr, bytes);
}

bool BothSidesShare(const cl::CommandQueue& queue, const absl::StatusOr<Buffer>& probe) {
  if (!probe.ok()) return false;
  const cl::Buffer memory(probe->device, /*retainObject=*/true);
  // Twice, since a driver that keeps a copy may well take it at the first use.
  for (const std::byte mark : {std::byte{1}, std::byte{2}}) {
    probe->host[0] = mark;
    queue.enqueueCopyBuffer(memory, memory, 0, 1, 1);
    if (queue.finish() != CL_SUCCESS || probe->host[1] != mark) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<Buffer> PartOf(const Buffer& whole, int64_t offset, int64_t size) {
  if (size == 0) return Buffer{};
  const cl_buffer_region region{static_cast<size_t>(offset), static_cast<size_t>(size)};
  cl_int error = CL_SUCCESS;
  cl_mem part = clCreateSubBuffer(whole.device, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
  RETURN_IF_ERROR(ClStatus(error, Allocating(size)));
  const auto release = [kept = whole.owner](cl_mem owned) { clReleaseMemObject(owned); };
  return Buffer{part, whole.host ? whole.host + offset : nullptr, size,
                std::shared_ptr<_cl_mem>(part, release)};
}

absl::StatusOr<Buffer> NewDeviceMemory(const cl::Context& context, int64_t bytes) {
  return Create(context, CL_MEM_READ_WRITE, bytes);
}

absl::StatusOr<Buffer> NewConstantMemory(const cl::Context& context,
                                         std::span<std::byte> contents) {
  return Create(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, std::ssize(contents),
                contents.data());
}

absl::StatusOr<Buffer> NewPinnedMemory(const cl::CommandQueue& queue, int64_t bytes) {
  ASSIGN_OR_RETURN(const Buffer buffer,
                   Create(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_ALLOC_HOST_PTR, bytes));
  return KeepMapped(queue, buffer, CL_MAP_WRITE_INVALIDATE_REGION);
}

absl::StatusOr<Buffer> NewRemoteMemory(const cl::CommandQueue& queue, int64_t bytes) {
  using CreateBuffer = cl_mem (*)(cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*);
  constexpr cl_bitfield kLocatedOnHost = 1;
  const cl::Platform platform(queue.getInfo<CL_QUEUE_DEVICE>().getInfo<CL_DEVICE_PLATFORM>());
  const auto create = reinterpret_cast<CreateBuffer>(
      clGetExtensionFunctionAddressForPlatform(platform(), "clCreateBufferNV"));
  if (create == nullptr) return ClStatus(CL_INVALID_OPERATION, Allocating(bytes));
  cl_int error = CL_SUCCESS;
  const cl::Buffer memory(create(queue.getInfo<CL_QUEUE_CONTEXT>()(), CL_MEM_READ_WRITE,
                                 kLocatedOnHost, bytes, nullptr, &error));
  RETURN_IF_ERROR(ClStatus(error, Allocating(bytes)));
  ASSIGN_OR_RETURN(Buffer mapped,
                   KeepMapped(queue, Holding(memory, nullptr, bytes), CL_MAP_READ | CL_MAP_WRITE));
  mapped.device = memory();  // The mapping keeps it alive.
  return mapped;
}

absl::StatusOr<Buffer> KeepMapped(const cl::CommandQueue& queue, const Buffer& buffer,
                                  cl_map_flags flags) {
  const cl::Buffer memory(buffer.device, /*retainObject=*/true);
  cl_int error = CL_SUCCESS;
  void* const host =
      queue.enqueueMapBuffer(memory, CL_TRUE, flags, 0, buffer.size, nullptr, nullptr, &error);
  if (error == CL_MAP_FAILURE || error == CL_OUT_OF_RESOURCES) error = CL_OUT_OF_HOST_MEMORY;
  RETURN_IF_ERROR(ClStatus(error, Allocating(buffer.size)));
  const std::shared_ptr<void> owner(host, [queue, memory](void* mapped) {
    queue.enqueueUnmapMemObject(memory, mapped);
    queue.finish();
  });
  return Buffer{.host = static_cast<std::byte*>(host), .size = buffer.size, .owner = owner};
}

absl::StatusOr<Buffer> NewZeroCopyMemory(const cl::Context& context, int64_t bytes) {
  void* const host =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (host == MAP_FAILED) return ClStatus(CL_OUT_OF_HOST_MEMORY, Allocating(bytes));
  madvise(host, bytes, MADV_HUGEPAGE);  // Fewer page faults and TLB misses, where it is allowed.
  const std::shared_ptr<void> owner(host, [bytes](void* mapped) { munmap(mapped, bytes); });
  return WrapMemory(context, {static_cast<std::byte*>(host), static_cast<size_t>(bytes)}, owner);
}

absl::StatusOr<Buffer> WrapMemory(const cl::Context& context, std::span<std::byte> memory,
                                  std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  cl_int error = CL_SUCCESS;
  cl::Buffer buffer(context, CL_MEM_USE_HOST_PTR, memory.size(), memory.data(), &error);
  RETURN_IF_ERROR(ClStatus(error, Allocating(std::ssize(memory))));
  auto* const held = new Owner(std::move(owner));
  error = buffer.setDestructorCallback([](cl_mem, void* data) { delete static_cast<Owner*>(data); },
                                       held);
  if (error != CL_SUCCESS) {
    buffer = cl::Buffer();
    delete held;
    return ClStatus(error, Allocating(std::ssize(memory)));
  }
  return Holding(std::move(buffer), memory.data(), std::ssize(memory));
}

bool SupportsZeroCopy(const cl::CommandQueue& queue) {
  return BothSidesShare(queue, NewZeroCopyMemory(queue.getInfo<CL_QUEUE_CONTEXT>(), 4096));
}

bool SupportsRemoteMemory(const cl::CommandQueue& queue) {
  const std::string extensions = queue.getInfo<CL_QUEUE_DEVICE>().getInfo<CL_DEVICE_EXTENSIONS>();
  return absl::StrContains(extensions, "cl_nv_create_buffer") &&
         BothSidesShare(queue, NewRemoteMemory(queue, 4096));
}

}  // namespace opserve
