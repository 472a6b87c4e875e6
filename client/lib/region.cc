#include "client/lib/region.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/status_macros.h"
#include "opserve/v1/service.pb.h"
#include "wire/methods.h"

namespace opserve {

SharedMemory SharedMemory::Slice(size_t offset, size_t size) const {
  const std::span<std::byte> rest = bytes_.subspan(std::min(offset, bytes_.size()));
  return {region_, rest.first(std::min(size, rest.size()))};
}

const std::string& SharedMemory::region_name() const { return region_->name(); }

size_t SharedMemory::offset() const { return bytes_.data() - region_->mapping().data(); }

namespace client_internal {
namespace {

std::string KeyOf(const std::string& name) { return "/" + name; }

std::string NewName() {
  std::random_device random;
  return absl::StrCat("opserve-", getpid(), "-", absl::Hex(random(), absl::kZeroPad8),
                      absl::Hex(random(), absl::kZeroPad8));
}

absl::Status CannotCreate(size_t size, int error) {
  return WithReason(absl::ResourceExhaustedError(absl::StrCat(
                        "cannot create ", size, " bytes of shared memory in /dev/shm: ",
                        std::generic_category().message(error))),
                    Reason::kOutOfMemory);
}

absl::StatusOr<Bytes> CreateObject(const std::string& key, size_t size) {
  if (size == 0) return Invalid("a region of shared memory needs at least one byte");
  const int file = shm_open(key.c_str(), O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (file < 0) return CannotCreate(size, errno);
  // The lock lasts as long as the mapping. Its end tells the server that this process has gone.
  flock(file, LOCK_EX | LOCK_NB);
  // Reserved now, since a full /dev/shm would otherwise show as SIGBUS at some later write.
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(file, 0, static_cast<off_t>(size));
  void* memory = nullptr;
  if (error == 0) memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) error = errno;
  close(file);
  if (error != 0) {
    shm_unlink(key.c_str());
    return CannotCreate(size, error);
  }
  return Bytes({static_cast<std::byte*>(memory), size},
               std::shared_ptr<void>(memory, [size](void* start) { munmap(start, size); }));
}

}  // namespace

Task<absl::StatusOr<SharedMemory>> Region::Create(Call& call, std::shared_ptr<Transport> transport,
                                                  size_t size) {
  const std::string name = NewName();
  const absl::StatusOr<Bytes> mapping = CreateObject(KeyOf(name), size);
  if (!mapping.ok()) co_return mapping.status();
  std::shared_ptr<Region> region(new Region(std::move(transport), name, *mapping));
  const absl::Status status = co_await region->Register(call);
  // With no answer in time, the server may have it all the same.
  region->registered_ =
      status.ok() || absl::IsDeadlineExceeded(status) || absl::IsCancelled(status);
  if (!status.ok()) co_return status;
  co_return SharedMemory(std::move(region), {const_cast<std::byte*>(mapping->data()), size});
}

Region::~Region() {
  shm_unlink(KeyOf(name_).c_str());
  if (!registered_) return;
  v1::UnregisterSharedMemoryRequest request;
  request.set_name(name_);
  v1::UnregisterSharedMemoryResponse response;
  EventLoop loop;
  const wire::Payloads none;
  const std::string method = wire::kUnregisterSharedMemory;
  for (const std::shared_ptr<Replica>& replica : transport_->balancer().All()) {
    Call call(*transport_, loop, {.timeout = std::chrono::seconds(2)});
    call.set_replica(replica);
    loop.Run(call.TryUnary(method, request, none, response)).IgnoreError();
  }
}

Task<absl::Status> Region::Register(Call& call) const {
  if (call.transport().address() != transport_->address()) {
    co_return Invalid("the shared memory belongs to the server at ", transport_->address());
  }
  v1::RegisterSharedMemoryRequest request;
  request.set_name(name_);
  request.set_key(KeyOf(name_));
  request.set_byte_size(mapping_.size());
  v1::RegisterSharedMemoryResponse response;
  const absl::Status status = co_await call.Unary(wire::kRegisterSharedMemory, request, response);
  co_return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

}  // namespace client_internal
}  // namespace opserve
