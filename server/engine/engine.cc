#include "server/engine/engine.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/engine/sharing.h"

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

// Whether a job is so brief that handing it to another thread and back would add much to it. A
// model is called again and again, so its measured time can be trusted.
bool IsBrief(const RequestPlan& plan, const Executable& executable) {
  constexpr double kMaxModelSeconds = 0.004;
  const auto within = [&](int64_t bytes) {
    return std::ranges::all_of(
        plan.graph.values, [&](const Graph::Value& value) { return value.spec.bytes() <= bytes; });
  };
  if (!executable.has_run) return false;
  if (executable.light && !plan.large() && within(256 << 10)) return true;
  return plan.constants != nullptr && executable.seconds() <= kMaxModelSeconds && within(32 << 20);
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
      shares_cores_(options.lanes == 0 && device_->zero_copy()),
      turn_away_(std::move(turn_away)),
      executables_(*device_, limits, /*batch_all=*/options.batch_delay.count() > 0),
      runner_(*device_, executables_, limits),
      waiting_(options.batch_delay) {}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(std::unique_ptr<Device> device,
                                                      const Limits& limits,
                                                      const EngineOptions& options,
                                                      std::function<void(Batch)> turn_away) {
  const int lanes = options.lanes > 0     ? options.lanes
                    : device->zero_copy() ? LanesOfCpu(*device)
                                          : 2;
  std::unique_ptr<Engine> engine(
      new Engine(std::move(device), limits, options, std::move(turn_away)));
  Engine* const self = engine.get();
  RETURN_IF_ERROR(self->lanes_.Open(*self->device_, lanes, self->shares_cores_));
  self->StartBuilders();
  // One more than lanes, so that the device goes on while a batch's answers are being sent.
  for (int i = 0; i <= lanes; ++i) self->workers_.emplace_back([self] { self->Work(); });
  return engine;
}

void Engine::StartBuilders() {
  builder_.emplace(
      Builder::Task{"compiling kernels for", std::bind_front(&ExecutableCache::Get, &executables_),
                    std::bind_front(&Engine::Enqueue, this)},
      kBuilderThreads);
  const auto pass_on = [this](Batch jobs) {
    if (jobs.empty() || jobs[0]->executable != nullptr) return Enqueue(std::move(jobs));
    for (std::unique_ptr<Job>& job : jobs) builder_->Add(std::move(job));
  };
  loader_.emplace(
      Builder::Task{"preparing", std::bind_front(&ExecutableCache::GetIfCompiled, &executables_),
                    pass_on},
      kBuilderThreads);
  const auto measure = [this](const auto&) -> ExecutableCache::Result {
    RETURN_IF_ERROR(runner_.profiler().MeasureDevice(*device_, limits_));
    return nullptr;
  };
  measurer_.emplace(Builder::Task{"measuring the device for", measure, pass_on}, 1);
}

Engine::~Engine() {
  measurer_.reset();
  loader_.reset();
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

void Engine::FreeMemory() {
  executables_.DropOldModels();
  device_->FreeIdleBuffers();
}

bool Engine::busy() const {
  const std::lock_guard lock(mutex_);
  return !lanes_.all_free() || loader_->busy() || builder_->busy() || measurer_->busy();
}

EngineCounts Engine::counts() const {
  const std::lock_guard lock(mutex_);
  EngineCounts counts = runner_.counts();
  counts.waiting_jobs = waiting_.size();
  return counts;
}

void Engine::Submit(std::unique_ptr<Job> job, bool alone) {
  job->submitted = Clock::now();
  if (const absl::Status wanted = CheckWanted(*job, job->submitted); !wanted.ok()) {
    return Complete(std::move(job), wanted);
  }
  job->kind = KindOf(*job);
  job->executable = nullptr;  // It may be that of a device that has failed.
  if (job->profile && !runner_.profiler().measured()) return measurer_->Add(std::move(job));
  auto executable = executables_.GetIfQuick(job->plan);
  if (!executable.ok()) return Complete(std::move(job), executable.status());
  if (*executable == nullptr) return loader_->Add(std::move(job));
  const bool run_here = alone && IsBrief(*job->plan, **executable);
  Assign(*std::move(executable), *job);

  std::unique_lock lock(mutex_);
  if (state_ != State::kWorking) {
    lock.unlock();
    return turn_away_(BatchOf(std::move(job)));
  }
  const bool lane_is_free = lanes_.any_free() && (job->side_by_side || !OnlyBeside());
  if (run_here && lane_is_free && waiting_.empty() && !waiting_.delays()) {
    return Run(lock, lanes_.Take(), BatchOf(std::move(job)), LaneAllowance());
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
    if (!lanes_.any_free() || (waiting_.empty() && !probe_due_)) {
      changed_.wait(lock);
      continue;
    }
    if (std::exchange(probe_due_, false)) {
      Run(lock, lanes_.Take(), {}, {});
      lock.lock();
      continue;
    }
    const Clock::time_point now = Clock::now();
    BatchQueue::Taken taken = waiting_.Take(now, Cost::Unlimited(), OnlyBeside());
    if (!taken.batch.empty()) {
      Lane& lane = lanes_.Take();
      if (!waiting_.empty() && lanes_.any_free()) changed_.notify_one();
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
    } else if (OnlyBeside()) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, std::min(waiting_.NextDue(), now + kSweepInterval));
    }
  }
  changed_.notify_all();  // Others may be waiting for a lane that they no longer need.
}

Cost Engine::LaneAllowance() const {
  return {Cost::Unlimited().arithmetic, static_cast<double>(limits_.max_working_bytes)};
}

void Engine::Run(std::unique_lock<std::mutex>& lock, Lane& lane, Batch batch, const Cost& allowed) {
  const Batch& jobs = lane.running.emplace_back(std::move(batch));
  const bool crowded =
      !jobs.empty() && jobs[0]->side_by_side && waiting_.size() >= lanes_.free_count();
  const bool remote = jobs.size() == 1 && jobs[0]->executable->remote && !jobs[0]->profile;
  Queue& queue = remote ? *lane.untimed : crowded && lane.own_cores ? *lane.own_cores : *lane.queue;
  lock.unlock();
  if (jobs.empty()) Probe(lane);
  const auto pause = [&](Jobs running, Clock::duration slice) {
    const double arithmetic = running[0]->cost.arithmetic * static_cast<double>(running.size());
    return Lend(lane, running, {arithmetic / kLendingRatio, allowed.bytes / kLendingRatio},
                Clock::now() + slice);
  };
  BatchRunner::Results results = runner_.Run(queue, jobs, {std::cref(pause), [&] { Probe(lane); }});
  lock.lock();
  Batch ended = lanes_.EndBatch(lane);
  const bool more = lane.running.empty() && !waiting_.empty();
  lock.unlock();
  if (more) changed_.notify_one();
  for (size_t i = 0; i < ended.size(); ++i) Complete(std::move(ended[i]), std::move(results[i]));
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
    BatchQueue::Taken taken = waiting_.Take(now, most, /*beside=*/false, jobs[0].get());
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
  auto [hung, abandoned] =
      lanes_.Age(interval, std::chrono::seconds(limits_.max_device_wait_seconds));
  if (state_ != State::kLost) state_ = hung ? State::kHung : State::kWorking;
  if (state_ == State::kWorking && lanes_.quiet() >= kProbeInterval) {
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
