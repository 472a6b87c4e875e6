#include "server/engine/builder.h"

#include <algorithm>

namespace opserve {

Builder::Builder(ExecutableCache& executables, int threads, std::function<void(Batch)> ready)
    : executables_(executables), ready_(std::move(ready)) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
}

Builder::~Builder() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void Builder::Add(std::unique_ptr<Job> job) {
  const std::lock_guard lock(mutex_);
  auto group = std::ranges::find(groups_, job->graph, &Group::graph);
  if (group == groups_.end()) group = groups_.insert(group, Group{job->graph, {}});
  group->jobs.push_back(std::move(job));
  changed_.notify_one();
}

std::list<Builder::Group>::iterator Builder::Next() {
  const auto of_another = [&](const Group& group) {
    return !group.started && group.jobs.front()->caller != last_caller_;
  };
  auto next = std::ranges::find_if(groups_, of_another);
  if (next == groups_.end()) next = std::ranges::find(groups_, false, &Group::started);
  if (next != groups_.end()) last_caller_ = next->jobs.front()->caller;
  return next;
}

void Builder::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    const auto group = Next();
    if (group == groups_.end()) {
      if (stopping_) return;
      changed_.wait(lock);
      continue;
    }
    group->started = true;
    const auto wanted = [](const auto& job) { return CheckWanted(*job, Clock::now()).ok(); };
    absl::StatusOr<std::shared_ptr<const Executable>> built = absl::CancelledError();
    if (std::ranges::any_of(group->jobs, wanted)) {
      lock.unlock();
      built = executables_.Get(group->graph, 1);
      lock.lock();
    }
    Batch jobs = std::move(group->jobs);
    groups_.erase(group);
    lock.unlock();
    Release(std::move(jobs), built);
    lock.lock();
  }
}

void Builder::Release(Batch jobs, const absl::StatusOr<std::shared_ptr<const Executable>>& built) {
  if (built.ok()) {
    for (const std::unique_ptr<Job>& job : jobs) Assign(*built, *job);
    ready_(std::move(jobs));
    return;
  }
  for (std::unique_ptr<Job>& job : jobs) {
    absl::Status error = CheckWanted(*job, Clock::now());
    error.Update(built.status());
    Complete(std::move(job), error);
  }
}

}  // namespace opserve
