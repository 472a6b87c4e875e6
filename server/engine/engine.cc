#include "server/engine/engine.h"

#include <algorithm>

#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/engine/run_batch.h"

namespace opserve {
namespace {

constexpr int kBuilderThreads = 2;

// During a long batch delay, jobs that expire or are cancelled leave the queue this soon.
constexpr std::chrono::milliseconds kSweepInterval(10);

// Whether a job takes about as long as handing it to another thread and back.
bool IsSmall(const Graph& graph) {
  constexpr double kMaxArithmetic = 1 << 20;
  constexpr int64_t kMaxBytes = 256 << 10;
  return graph.arithmetic <= kMaxArithmetic &&
         std::ranges::all_of(graph.values, [](const Graph::Value& value) {
           return !value.used || value.spec.bytes() <= kMaxBytes;
         });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(Device& device, const Limits& limits,
                                                      const EngineOptions& options) {
  std::unique_ptr<Engine> engine(new Engine(device, limits, options));
  Engine* const self = engine.get();
  const int lanes = options.lanes > 0 ? options.lanes : device.zero_copy() ? 1 : 2;
  for (int i = 0; i < lanes; ++i) {
    ASSIGN_OR_RETURN(self->free_lanes_.emplace_back(), Queue::Open(device, /*timed=*/true));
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
  const auto executable = executables_.GetIfBuilt(job->graph);
  if (!executable.ok()) return Complete(std::move(job), executable.status());
  if (*executable == nullptr) return builder_->Add(std::move(job));
  job->capacity = (*executable)->capacity;
  const bool run_here = alone && (*executable)->has_run && IsSmall(*job->graph);

  std::unique_lock lock(mutex_);
  const bool lane_is_free = !free_lanes_.empty();
  if (run_here && lane_is_free && waiting_.empty() && !waiting_.delays()) {
    std::unique_ptr<Queue> lane = TakeLane();
    lock.unlock();
    Batch batch;
    batch.push_back(std::move(job));
    return Run(std::move(lane), std::move(batch));
  }
  waiting_.Push(std::move(job));
  lock.unlock();
  if (lane_is_free) changed_.notify_one();
}

void Engine::Enqueue(Batch jobs) {
  const std::lock_guard lock(mutex_);
  for (std::unique_ptr<Job>& job : jobs) waiting_.Push(std::move(job));
  changed_.notify_one();
}

void Engine::Work() {
  std::unique_lock lock(mutex_);
  while (!stopping_ || !waiting_.empty()) {
    if (waiting_.empty() || free_lanes_.empty()) {
      changed_.wait(lock);
      continue;
    }
    const Clock::time_point now = Clock::now();
    BatchQueue::Taken taken = waiting_.Take(now);
    if (taken.batch.empty() && taken.unwanted.empty()) {
      changed_.wait_until(lock, std::min(waiting_.NextDue(), now + kSweepInterval));
      continue;
    }
    std::unique_ptr<Queue> lane = taken.batch.empty() ? nullptr : TakeLane();
    if (!waiting_.empty() && !free_lanes_.empty()) changed_.notify_one();
    lock.unlock();
    for (std::unique_ptr<Job>& job : taken.unwanted) {
      const absl::Status why = CheckWanted(*job, now);
      Complete(std::move(job), why);
    }
    if (lane) Run(std::move(lane), std::move(taken.batch));
    lock.lock();
  }
  changed_.notify_all();  // Others may be waiting for a lane that they no longer need.
}

std::unique_ptr<Queue> Engine::TakeLane() {
  std::unique_ptr<Queue> lane = std::move(free_lanes_.back());
  free_lanes_.pop_back();
  return lane;
}

void Engine::Run(std::unique_ptr<Queue> lane, Batch batch) {
  Results results;
  results.reserve(batch.size());
  // Kinds are hashes, so a batch could hold a stranger. Comparing bytes here holds no lock.
  for (auto first = batch.begin(); first != batch.end();) {
    const auto last = std::find_if_not(first + 1, batch.end(),
                                       [&](const auto& job) { return Compatible(**first, *job); });
    Execute(*lane, {first, last}, results);
    first = last;
  }
  std::unique_lock lock(mutex_);
  free_lanes_.push_back(std::move(lane));
  const bool more = !waiting_.empty();
  lock.unlock();
  if (more) changed_.notify_one();
  for (size_t i = 0; i < batch.size(); ++i) Complete(std::move(batch[i]), std::move(results[i]));
}

void Engine::Execute(Queue& lane, std::span<const std::unique_ptr<Job>> jobs, Results& results) {
  const Clock::time_point started = Clock::now();
  const int64_t size = std::ssize(jobs);
  const auto executable = executables_.Get(jobs[0]->graph, size);
  absl::StatusOr<BatchResult> batch =
      executable.ok() ? RunBatch(device_, lane, **executable, jobs) : executable.status();
  if (!batch.ok()) {
    if (size > 1 && ReasonOf(batch.status()) == Reason::kOutOfMemory) {
      Execute(lane, jobs.first(size / 2), results);
      Execute(lane, jobs.subspan(size / 2), results);
    } else {
      results.insert(results.end(), size, batch.status());
    }
    return;
  }
  ++batches_;
  batched_jobs_ += size;
  launches_ += batch->report.launches;
  for (int64_t i = 0; i < size; ++i) {
    const std::chrono::duration<double> waited = started - jobs[i]->submitted;
    results.push_back(JobResult{jobs[i]->graph, std::move(batch->outputs[i]), size, waited.count(),
                                batch->report.transfer_seconds, batch->report.compute_seconds});
  }
}

}  // namespace opserve
