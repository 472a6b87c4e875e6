// One model's constants on one device: its weights, uploaded, and folded and packed there.
#pragma once

#include <map>
#include <mutex>

#include "server/engine/executable.h"
#include "server/plan/request_plan.h"

namespace opserve {

// Thread-safe. Each constant exists once, for as long as any of the model's executables reads it.
class FoldedConstants {
 public:
  // Null unless all of them have been computed.
  std::shared_ptr<const DeviceConstants> Find(const ModelConstants& constants) const;

  // Computes those that are missing, on the calling thread and a queue of its own.
  absl::StatusOr<std::shared_ptr<const DeviceConstants>> Compute(const ModelConstants& constants,
                                                                 Device& device,
                                                                 const Limits& limits);

 private:
  struct Entry {
    Buffer unowned;
    std::weak_ptr<const void> owner;
  };

  // One for each of `ids`, or nothing where it is missing.
  std::vector<std::optional<Buffer>> Held(const std::vector<ConstantId>& ids) const;

  std::mutex computing_;      // So that no weights are on the device twice.
  mutable std::mutex mutex_;  // Guards entries_.
  std::map<ConstantId, Entry> entries_;
};

}  // namespace opserve
