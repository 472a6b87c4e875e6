// One model's constants on one device: its weights, uploaded, and folded and packed there.
#pragma once

#include <map>
#include <mutex>

#include "server/engine/executable.h"
#include "server/plan/request_plan.h"

namespace opserve {

// Thread-safe. It holds each constant once, whichever variants of the model read it.
class FoldedConstants {
 public:
  // Null unless all of them have been computed.
  std::shared_ptr<const DeviceConstants> Find(const ModelConstants& constants) const;

  // Computes those that are missing, on the calling thread and a queue of its own.
  absl::Status Compute(const ModelConstants& constants, Device& device, const Limits& limits);

 private:
  mutable std::mutex mutex_;  // Guards by_number_.
  std::map<int, Buffer> by_number_;
};

}  // namespace opserve
