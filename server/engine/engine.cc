#include "server/engine/engine.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/engine/run_batch.h"

namespace opserve {
namespace {

constexpr int kBuilderThreads = 2;

// During a long batch delay, jobs that expire or are cancelled leave the queue this soon.
constexpr std::chrono::milliseconds kSweepInterval(10);

// A device that has been quiet for this long is asked whether it is still there.
constexpr std::chrono::seconds kProbeInterval(1);

// A batch pauses only for those that cost this many times less. So however deep they nest, they
// add at most a seventh to the memory of a lane.
constexpr double kLendingRatio = 8;

// Whether a job takes about as long as handing it to another thread and back.
bool IsSmall(const Graph& graph) {
  constexpr double kMaxArithmetic = 1 << 20;
  constexpr int64_t kMaxBytes = 256 << 10;
  return graph.arithmetic <= kMaxArithmetic &&
         std::ranges::all_of(graph.values, [](const Graph::Value& value) {
           return !value.used || value.spec.bytes() <= kMaxBytes;
         });
}

void Drop(Batch unwanted, Clock::time_point now) {
  for (std::unique_ptr<Job>& job : unwanted) {
    const absl::Status why = CheckWanted(*job, now);
    Complete(std::move(job), why);
  }
}

Batch BatchOf(std::unique_ptr<Job> job) {
  Batch batch;
  batch.push_back(std::move(job));
  return batch;
}

}  // namespace

Engine::Engine(std::unique_ptr<Device> device, const Limits& limits, const EngineOptions& options,
               std::function<void(Batch)> turn_away)
    : device_(std::move(device)),
      limits_(limits),
      turn_away_(std::move(turn_away)),
      executables_(*device_, limits, /*batch_all=*/options.batch_delay.count() > 0),
      waiting_(options.batch_delay) {}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(std::unique_ptr<Device> device,
                                                      const Limits& limits,
                                                      const EngineOptions& options,
                                                      std::function<void(Batch)> turn_away) {
  const int lanes = options.lanes > 0 ? options.lanes : device->zero_copy() ? 1 : 2;
  std::unique_ptr<Engine> engine(
      new Engine(std::move(device), limits, options, std::move(turn_away)));
  Engine* const self = engine.get();
  for (int i = 0; i < lanes; ++i) {
    Lane& lane = self->lanes_.emplace_back();
    ASSIGN_OR_RETURN(lane.queue, Queue::Open(*self->device_, /*timed=*/true));
    self->free_lanes_.push_back(&lane);
  }
  self->builder_.emplace(self->executables_, kBuilderThreads,
                         [self](Batch jobs) { self->Enqueue(std::move(jobs)); });
  // One more than lanes, so that the device goes on while a batch's answers are being sent.
  for (int i = 0; i <= lanes; ++i) self->workers_.emplace_back([self] { self->Work(); });
  return engine;
}

Engine::~Engine() {
  builder_.reset();
  const std::lock_guard lock(mutex_);
  waiting_.StopDelaying();
  stopping_ = true;
  changed_.notify_all();
}

void Engine::StopDelaying() {
  const std::lock_guard lock(mutex_);
  waiting_.StopDelaying();
  changed_.notify_all();
}

bool Engine::busy() const {
  const std::lock_guard lock(mutex_);
  return free_lanes_.size() < lanes_.size();
}

EngineCounts Engine::counts() const {
  const std::lock_guard lock(mutex_);
  return {batches_, batched_jobs_, launches_, waiting_.size()};
}

void Engine::Submit(std::unique_ptr<Job> job, bool alone) {
  job->submitted = Clock::now();
  if (const absl::Status wanted = CheckWanted(*job, job->submitted); !wanted.ok()) {
    return Complete(std::move(job), wanted);
  }
  job->kind = KindOf(*job);
  auto executable = executables_.GetIfQuick(job->graph);
  if (!executable.ok()) return Complete(std::move(job), executable.status());
  if (*executable == nullptr) return builder_->Add(std::move(job));
  const bool run_here = alone && (*executable)->has_run && IsSmall(*job->graph);
  Assign(*std::move(executable), *job);

  std::unique_lock lock(mutex_);
  if (state_ != State::kWorking) {
    lock.unlock();
    return turn_away_(BatchOf(std::move(job)));
  }
  const bool lane_is_free = !free_lanes_.empty();
  if (run_here && lane_is_free && waiting_.empty() && !waiting_.delays()) {
    return Run(lock, TakeLane(), BatchOf(std::move(job)), LaneAllowance());
  }
  waiting_.Push(std::move(job));
  lock.unlock();
  if (lane_is_free) changed_.notify_one();
}

void Engine::Enqueue(Batch jobs) {
  std::unique_lock lock(mutex_);
  if (state_ != State::kWorking) {
    lock.unlock();
    return turn_away_(std::move(jobs));
  }
  for (std::unique_ptr<Job>& job : jobs) waiting_.Push(std::move(job));
  changed_.notify_one();
}

void Engine::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || !waiting_.empty()) {
    if (free_lanes_.empty() || (waiting_.empty() && !probe_due_)) {
      changed_.wait(lock);
      continue;
    }
    if (std::exchange(probe_due_, false)) {
      Run(lock, TakeLane(), {}, {});
      lock.lock();
      continue;
    }
    const Clock::time_point now = Clock::now();
    BatchQueue::Taken taken = waiting_.Take(now);
    if (!taken.batch.empty()) {
      Lane& lane = TakeLane();
      if (!waiting_.empty() && !free_lanes_.empty()) changed_.notify_one();
      if (!taken.unwanted.empty()) {
        lock.unlock();
        Drop(std::move(taken.unwanted), now);
        lock.lock();
      }
      Run(lock, lane, std::move(taken.batch), LaneAllowance());
      lock.lock();
    } else if (!taken.unwanted.empty()) {
      lock.unlock();
      Drop(std::move(taken.unwanted), now);
      lock.lock();
    } else {
      changed_.wait_until(lock, std::min(waiting_.NextDue(), now + kSweepInterval));
    }
  }
  changed_.notify_all();  // Others may be waiting for a lane that they no longer need.
}

Engine::Lane& Engine::TakeLane() {
  Lane& lane = *free_lanes_.back();
  free_lanes_.pop_back();
  return lane;
}

Cost Engine::LaneAllowance() const {
  return {Cost::Unlimited().arithmetic, static_cast<double>(limits_.max_working_bytes)};
}

void Engine::Run(std::unique_lock<std::mutex>& lock, Lane& lane, Batch batch, const Cost& allowed) {
  const Batch& jobs = lane.running.emplace_back(std::move(batch));
  lock.unlock();
  Results results;
  results.reserve(jobs.size());
  if (jobs.empty()) Probe(lane);
  // Kinds are hashes, so a batch could hold a stranger. Comparing bytes here holds no lock.
  for (auto first = jobs.begin(); first != jobs.end();) {
    const auto last = std::find_if_not(first + 1, jobs.end(),
                                       [&](const auto& job) { return Compatible(**first, *job); });
    Execute(lane, {first, last}, allowed, results);
    first = last;
  }
  lock.lock();
  Batch ended = std::move(lane.running.back());
  lane.running.pop_back();
  lane.stalled = quiet_ = {};
  if (lane.running.empty()) free_lanes_.push_back(&lane);
  const bool more = lane.running.empty() && !waiting_.empty();
  lock.unlock();
  if (more) changed_.notify_one();
  for (size_t i = 0; i < ended.size(); ++i) Complete(std::move(ended[i]), std::move(results[i]));
}

void Engine::Execute(Lane& lane, Jobs jobs, const Cost& allowed, Results& results) {
  const Clock::time_point started = Clock::now();
  const int64_t size = std::ssize(jobs);
  const auto pause = [&](Clock::duration slice) {
    const Cost most{jobs[0]->cost.arithmetic * static_cast<double>(size) / kLendingRatio,
                    allowed.bytes / kLendingRatio};
    return Lend(lane, jobs, most, Clock::now() + slice);
  };
  // A result holds the buffer of its whole batch until it has been sent, but is charged only for
  // its own bytes. So slow readers must not get many of those.
  const bool separate = size > 1 && device_->counts().used_bytes +
                                            size * jobs[0]->executable->schedule.working_bytes >
                                        limits_.max_queued_bytes;
  const auto executable = size > 1 ? executables_.Get(jobs[0]->graph, size) : jobs[0]->executable;
  absl::StatusOr<BatchResult> batch =
      executable.ok()
          ? RunBatch(*device_, *lane.queue, **executable, jobs, {std::cref(pause), separate})
          : executable.status();
  if (!batch.ok()) {
    const Reason reason = ReasonOf(batch.status());
    if (size > 1 && reason == Reason::kOutOfMemory) {
      Execute(lane, jobs.first(size / 2), allowed, results);
      Execute(lane, jobs.subspan(size / 2), allowed, results);
      return;
    }
    // OpenCL has the same errors for a launch that failed as for a device that has.
    if (reason == Reason::kDeviceFailed || reason == Reason::kInternal) Probe(lane);
    results.insert(results.end(), size, batch.status());
    return;
  }
  ++batches_;
  batched_jobs_ += size;
  launches_ += batch->report.launches;
  for (int64_t i = 0; i < size; ++i) {
    if (!jobs[i]->given_up.ok()) {
      results.emplace_back(jobs[i]->given_up);
      continue;
    }
    const std::chrono::duration<double> waited = started - jobs[i]->submitted;
    results.push_back(JobResult{jobs[i]->graph, std::move(batch->outputs[i]), size, waited.count(),
                                batch->report.transfer_seconds, batch->report.compute_seconds});
  }
}

absl::Status Engine::Lend(Lane& lane, Jobs jobs, const Cost& most, Clock::time_point until) {
  for (Clock::time_point now = Clock::now();; now = Clock::now()) {
    std::unique_lock lock(mutex_);
    lane.stalled = {};
    for (const std::unique_ptr<Job>& job : jobs) {
      job->given_up.Update(job->done ? CheckWanted(*job, now) : absl::CancelledError());
    }
    const auto wanted = [](const auto& job) { return job->given_up.ok(); };
    if (std::ranges::none_of(jobs, wanted)) return jobs[0]->given_up;
    if (now >= until) return absl::OkStatus();
    BatchQueue::Taken taken = waiting_.Take(now, most);
    const bool lent = !taken.batch.empty();
    if (lent) {
      Run(lock, lane, std::move(taken.batch), most);
    } else {
      lock.unlock();
    }
    Drop(std::move(taken.unwanted), now);
    if (!lent) return absl::OkStatus();
  }
}

void Engine::Probe(Lane& lane) {
  const absl::Status answer = lane.queue->Probe();
  if (answer.ok() || ReasonOf(answer) == Reason::kOutOfMemory) return;
  std::unique_lock lock(mutex_);
  state_ = State::kLost;
  Batch waiting = waiting_.TakeAll();
  lock.unlock();
  turn_away_(std::move(waiting));
}

void Engine::Watch(Clock::duration interval) {
  std::unique_lock lock(mutex_);
  bool hung = false;
  Batch abandoned;
  // Adding up intervals, and not reading the clock, forgives a process that was itself stopped.
  for (Lane& lane : lanes_) {
    if (lane.running.empty()) continue;
    lane.stalled += interval;
    if (lane.stalled <= std::chrono::seconds(limits_.max_device_wait_seconds)) continue;
    hung = true;
    // The device may still use the jobs' memory, so only their callers are let go.
    for (const Batch& batch : lane.running) {
      for (const std::unique_ptr<Job>& job : batch) {
        Job& shell = *abandoned.emplace_back(std::make_unique<Job>());
        shell.done = std::exchange(job->done, nullptr);
        shell.cancelled = std::move(job->cancelled);
      }
    }
  }
  if (state_ != State::kLost) state_ = hung ? State::kHung : State::kWorking;
  if (state_ == State::kWorking && (quiet_ += interval) >= kProbeInterval) {
    probe_due_ = true;
    changed_.notify_one();
  }
  if (!hung) return;
  Batch waiting = waiting_.TakeAll();
  lock.unlock();
  const absl::Status error = WithReason(
      absl::UnavailableError(absl::StrCat("the device has not answered within ",
                                          FlagOf(limits_, &Limits::max_device_wait_seconds))),
      Reason::kDeviceFailed);
  for (std::unique_ptr<Job>& job : abandoned) Complete(std::move(job), error);
  turn_away_(std::move(waiting));
}

}  // namespace opserve
