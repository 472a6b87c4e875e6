// The POSIX shared memory that callers on this host have registered.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "kernels/runtime/device.h"
#include "server/limits.h"

namespace opserve {

// Thread-safe. Who may use it is for its owner to check.
class Regions {
 public:
  struct Info {
    std::string name;
    std::string key;
    uint64_t offset;
    uint64_t size;
  };

  // Where a tensor lies.
  struct Place {
    std::string tensor;
    std::string region;
    uint64_t offset;
    int64_t bytes;
  };

  // A tensor's bytes in a region, which stay mapped for as long as they live.
  struct Window {
    Buffer bytes;
    // Whether the memory has stayed whole. Its owner can shrink it at any time, and all that has
    // been read from it or written to it is then void.
    std::function<absl::Status()> check;
  };

  // The devices must outlive this. Memory is pinned only for those that `works` approves, since a
  // call to one that has failed may never return.
  Regions(std::vector<Device*> devices, std::function<bool(const Device&)> works,
          const Limits& limits)
      : devices_(std::move(devices)), works_(std::move(works)), limits_(limits) {}

  // Maps `size` bytes from `offset` of the object `key`, or with a size of 0 all that follow.
  // An object named "opserve-*" that its creator holds with flock is unregistered and removed once
  // that lock is gone, which is how the memory of a killed client comes back.
  absl::Status Register(const std::string& name, const std::string& key, uint64_t offset,
                        uint64_t size);

  absl::Status Unregister(const std::string& name);

  // The `bytes` from `offset` of a region. The caller allows `allowed` bytes there, or with 0 the
  // rest of the region.
  absl::StatusOr<Window> Open(const std::string& name, uint64_t offset, uint64_t allowed,
                              int64_t bytes, const Device& device) const;

  // Fails if two of these outputs share a byte, even through different regions of one object.
  absl::Status CheckApart(const std::vector<Place>& outputs) const;

  // The region of that name, or with an empty name all.
  absl::StatusOr<std::vector<Info>> List(const std::string& name) const;

  int64_t size() const;

 private:
  class Mapping;
  struct Region {
    std::shared_ptr<const Mapping> mapping;
    std::vector<Buffer> pinned;  // All of the mapping, for each device.
  };

  void DropAbandoned(const std::stop_token& stop);

  const std::vector<Device*> devices_;
  const std::function<bool(const Device&)> works_;
  const Limits limits_;
  mutable std::mutex mutex_;  // Guards all below.
  std::map<std::string, Region> regions_;
  std::jthread sweeper_;  // From the first locked object on.
};

}  // namespace opserve
