// The POSIX shared memory behind SharedMemory.
#pragma once

#include <memory>
#include <string>

#include "client/lib/call.h"
#include "opserve/shared_memory.h"

namespace opserve::client_internal {

class Region {
 public:
  // Creates, maps and registers an object with a name of its own.
  static Task<absl::StatusOr<SharedMemory>> Create(Call& call, std::shared_ptr<Transport> transport,
                                                   size_t size);

  static const Region& Of(const SharedMemory& part) { return *part.region_; }

  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  // Also for a server that has restarted. Fails with any server but the region's own.
  Task<absl::Status> Register(Call& call) const;

  const std::string& name() const { return name_; }

  // Its owner keeps the memory mapped, but not registered.
  const Bytes& mapping() const { return mapping_; }

 private:
  Region(std::shared_ptr<Transport> transport, std::string name, Bytes mapping)
      : transport_(std::move(transport)), name_(std::move(name)), mapping_(std::move(mapping)) {}

  std::shared_ptr<Transport> transport_;
  std::string name_;
  Bytes mapping_;
  bool registered_ = false;
};

}  // namespace opserve::client_internal
