// Threads on which jobs wait for a compiler, so that neither the device nor gRPC does.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "server/engine/executable.h"
#include "server/engine/job.h"

namespace opserve {

// Thread-safe. The jobs of one graph wait together, and take up one thread between them.
class Builder {
 public:
  // `ready` receives jobs whose programs are built. The others are completed with their error.
  Builder(ExecutableCache& executables, int threads, std::function<void(Batch)> ready);

  // Deals with all waiting jobs first.
  ~Builder();

  void Add(std::unique_ptr<Job> job);

 private:
  struct Group {
    std::shared_ptr<const Graph> graph;
    Batch jobs;
    bool started = false;
  };

  // The oldest group that has not started, but not of one caller twice in a row if others wait.
  std::list<Group>::iterator Next();
  void Work();
  void Release(Batch jobs, const absl::StatusOr<std::shared_ptr<const Executable>>& built);

  ExecutableCache& executables_;
  const std::function<void(Batch)> ready_;

  std::mutex mutex_;  // Guards groups_, last_caller_ and stopping_.
  std::condition_variable changed_;
  std::list<Group> groups_;  // Oldest first.
  size_t last_caller_ = 0;
  bool stopping_ = false;

  std::vector<std::jthread> threads_;
};

}  // namespace opserve
