#include "server/engine/builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace opserve {
namespace {

constexpr std::chrono::milliseconds kDismissalInterval(10);

// Early enough for the answer to arrive while a compiler keeps the cores busy.
Clock::time_point LastMoment(const Job& job) {
  constexpr Clock::duration kLongestNotice = std::chrono::milliseconds(200);
  return job.deadline - std::min(kLongestNotice, (job.deadline - job.submitted) / 4);
}

}  // namespace

Builder::Builder(Task task, int threads) : task_(std::move(task)) {
  for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { Work(); });
  threads_.emplace_back([this] { DismissLateJobs(); });
}

Builder::~Builder() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void Builder::Add(std::unique_ptr<Job> job) {
  const std::lock_guard lock(mutex_);
  auto group = std::ranges::find(groups_, job->plan, &Group::plan);
  if (group == groups_.end()) group = groups_.insert(group, Group{job->plan, job->caller});
  group->jobs.push_back(std::move(job));
  changed_.notify_all();
}

bool Builder::busy() const {
  const std::lock_guard lock(mutex_);
  return !groups_.empty();
}

void Builder::DismissLateJobs() {
  const absl::Status still_busy = absl::DeadlineExceededError(
      absl::StrCat("the deadline is due, but the server is still ", task_.doing,
                   " this request; try again shortly, or allow more time"));
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    changed_.wait(lock, [this] { return stopping_ || !groups_.empty(); });
    changed_.wait_for(lock, kDismissalInterval);
    Batch late;
    for (Group& group : groups_) {
      for (std::unique_ptr<Job>& job : group.jobs) {
        if (Clock::now() >= LastMoment(*job)) late.push_back(std::move(job));
      }
      std::erase(group.jobs, nullptr);
    }
    lock.unlock();
    for (std::unique_ptr<Job>& job : late) Complete(std::move(job), still_busy);
    lock.lock();
  }
}

std::list<Builder::Group>::iterator Builder::Next() {
  const auto of_another = [&](const Group& group) {
    return !group.started && group.caller != last_caller_;
  };
  auto next = std::ranges::find_if(groups_, of_another);
  if (next == groups_.end()) next = std::ranges::find(groups_, false, &Group::started);
  if (next != groups_.end()) last_caller_ = next->caller;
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
      built = task_.get(group->plan);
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
    for (const std::unique_ptr<Job>& job : jobs) {
      if (*built != nullptr) Assign(*built, *job);
    }
    task_.then(std::move(jobs));
    return;
  }
  for (std::unique_ptr<Job>& job : jobs) {
    absl::Status error = CheckWanted(*job, Clock::now());
    error.Update(built.status());
    Complete(std::move(job), error);
  }
}

}  // namespace opserve
