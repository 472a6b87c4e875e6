// The executables of one device. Each model has a cache of its own, and ad hoc requests have one.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "server/engine/executable.h"
#include "server/engine/fold.h"
#include "server/engine/job.h"
#include "server/lru_cache.h"

namespace opserve {

// Gives `job` its executable for running alone, and all that follows from that.
void Assign(std::shared_ptr<const Executable> single, Job& job);

// Thread-safe.
class ExecutableCache {
 public:
  using Result = absl::StatusOr<std::shared_ptr<const Executable>>;

  // With `batch_all`, even jobs that are faster alone may share a batch.
  ExecutableCache(Device& device, const Limits& limits, bool batch_all);

  // For one job. Builds missing programs, and folds a model's constants, on the calling thread.
  Result Get(const std::shared_ptr<const RequestPlan>& plan);

  // Like Get, but gives null where that would wait for a compiler or for a fold.
  Result GetIfCompiled(const std::shared_ptr<const RequestPlan>& plan);

  // Also gives null where that would wait for the disk or for long tables.
  Result GetIfQuick(const std::shared_ptr<const RequestPlan>& plan);

  // For `jobs` like `first`, which has been assigned its executable.
  Result GetForBatch(const Job& first, int64_t jobs);

  // Frees what it holds for models that are gone.
  void DropOldModels();

 private:
  struct Shelf {
    explicit Shelf(int64_t capacity) : executables(capacity) {}

    // An entry keeps its plan alive, so the address in its key cannot come to mean another.
    LruCache<std::pair<const RequestPlan*, int64_t>, Executable> executables;
    FoldedConstants constants;
  };

  std::shared_ptr<Shelf> ShelfOf(const RequestPlan& plan);
  Result GetIfAll(const std::shared_ptr<const RequestPlan>& plan,
                  bool (Device::*has)(const LaunchPlan&) const);
  Result Make(const std::shared_ptr<const RequestPlan>& plan, int64_t jobs,
              const std::shared_ptr<const DeviceConstants>& constants);
  Result Load(const std::shared_ptr<const RequestPlan>& plan, int64_t jobs, Schedule schedule,
              std::shared_ptr<const DeviceConstants> constants);
  int64_t CapacityOf(const RequestPlan& plan, const Schedule& single) const;

  Device& device_;
  const Limits limits_;
  const bool batch_all_;
  const int64_t shelf_capacity_;
  const std::shared_ptr<Shelf> ad_hoc_;
  std::mutex mutex_;  // Guards the keys of models_.
  std::map<std::weak_ptr<const void>, std::shared_ptr<Shelf>, std::owner_less<>> models_;
};

}  // namespace opserve
