// Threads on which jobs wait for their executable, so that neither the device nor gRPC does.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "server/engine/executable_cache.h"
#include "server/engine/job.h"

namespace opserve {

// Thread-safe. The jobs of one plan wait together, and take up one thread between them.
class Builder {
 public:
  struct Task {
    const char* doing;  // As in "the server is still compiling kernels for this request".
    std::function<ExecutableCache::Result(const std::shared_ptr<const RequestPlan>&)> get;
    // Receives the jobs, which have no executable if `get` gave null. If it fails, so do they.
    std::function<void(Batch)> then;
  };

  Builder(Task task, int threads);

  // Deals with all waiting jobs first.
  ~Builder();

  // Shortly before its deadline, a job that still waits is told why. After the deadline its caller
  // would hear nothing.
  void Add(std::unique_ptr<Job> job);

  bool busy() const;

 private:
  struct Group {
    std::shared_ptr<const RequestPlan> plan;
    size_t caller = 0;  // Of its first job.
    Batch jobs = {};
    bool started = false;
  };

  // The oldest group that has not started, but not of one caller twice in a row if others wait.
  std::list<Group>::iterator Next();
  void Work();
  void DismissLateJobs();
  void Release(Batch jobs, const absl::StatusOr<std::shared_ptr<const Executable>>& built);

  const Task task_;

  mutable std::mutex mutex_;  // Guards groups_, last_caller_ and stopping_.
  std::condition_variable changed_;
  std::list<Group> groups_;  // Oldest first.
  size_t last_caller_ = 0;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace opserve
