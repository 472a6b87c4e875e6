#include "server/engine/batch_queue.h"

#include <algorithm>
#include <tuple>

namespace opserve {
namespace {

constexpr int64_t kBatchesPerPlainTurn = 4;

// The lowest goes first. The default priority, 0, wraps round to the highest rank.
uint64_t RankOf(const Job& job) { return job.priority - 1; }

// How many jobs like this one a batch may hold. It can be 0.
int64_t Fit(const Job& job, const Cost& most) {
  const double fit = std::min({static_cast<double>(job.capacity),
                               most.arithmetic / std::max(job.cost.arithmetic, 1.0),
                               most.bytes / std::max(job.cost.bytes, 1.0)});
  return static_cast<int64_t>(fit);
}

}  // namespace

void BatchQueue::Push(std::unique_ptr<Job> job) {
  WaitingCaller& caller = callers_[job->caller];
  if (caller.jobs++ == 0) caller.turn = ++turns_;
  jobs_.push_back(std::move(job));
}

BatchQueue::Taken BatchQueue::Take(Clock::time_point now, const Cost& most, bool beside,
                                   const Job* paused) {
  Taken taken;
  for (std::unique_ptr<Job>& job : jobs_) {
    if (!CheckWanted(*job, now).ok()) taken.unwanted.push_back(Remove(job));
  }
  if (!taken.unwanted.empty()) std::erase(jobs_, nullptr);

  const Job* const leader = Leader(now, most, beside, paused);
  if (leader == nullptr) return taken;
  ++batches_;
  callers_[leader->caller].turn = ++turns_;
  for (const size_t place : Members(*leader, Fit(*leader, most))) {
    taken.batch.push_back(Remove(jobs_[place]));
  }
  std::erase(jobs_, nullptr);
  return taken;
}

Batch BatchQueue::TakeAll() {
  Batch all;
  for (std::unique_ptr<Job>& job : jobs_) all.push_back(Remove(job));
  jobs_.clear();
  return all;
}

const Job* BatchQueue::Leader(Clock::time_point now, const Cost& most, bool beside,
                              const Job* paused) const {
  absl::flat_hash_map<size_t, int64_t> of_kind;
  if (delays()) {
    for (const std::unique_ptr<Job>& job : jobs_) ++of_kind[job->kind];
  }
  const auto due = [&](const Job& job) {
    return !delays() || job.hurried || now >= job.submitted + delay_ ||
           of_kind[job.kind] >= job.capacity;
  };
  const bool plain = (batches_ + 1) % kBatchesPerPlainTurn == 0;
  const Job* leader = nullptr;
  std::pair<uint64_t, int64_t> best;
  for (const std::unique_ptr<Job>& job : jobs_) {
    if (beside && !job->side_by_side) continue;
    if (paused != nullptr && job->kind == paused->kind && RankOf(*job) >= RankOf(*paused)) continue;
    const std::pair order(plain ? 0 : RankOf(*job), callers_.at(job->caller).turn);
    if ((leader == nullptr || order < best) && due(*job) && Fit(*job, most) > 0) {
      leader = job.get();
      best = order;
    }
  }
  return leader;
}

std::vector<size_t> BatchQueue::Members(const Job& leader, int64_t count) const {
  std::vector<size_t> places;
  for (size_t place = 0; place < jobs_.size(); ++place) {
    if (jobs_[place]->kind == leader.kind) places.push_back(place);
  }
  if (std::ssize(places) <= count) return places;

  // Within a priority, every caller's first job comes before any caller's second.
  absl::flat_hash_map<size_t, int64_t> of_caller;
  std::vector<std::tuple<bool, uint64_t, int64_t, size_t>> claims;
  claims.reserve(places.size());
  for (const size_t place : places) {
    const Job& job = *jobs_[place];
    claims.emplace_back(&job != &leader, RankOf(job), of_caller[job.caller]++, place);
  }
  std::ranges::nth_element(claims, claims.begin() + count);
  places.resize(count);
  for (int64_t i = 0; i < count; ++i) places[i] = std::get<3>(claims[i]);
  std::ranges::sort(places);
  return places;
}

std::unique_ptr<Job> BatchQueue::Remove(std::unique_ptr<Job>& place) {
  const auto caller = callers_.find(place->caller);
  if (--caller->second.jobs == 0) callers_.erase(caller);
  return std::move(place);
}

}  // namespace opserve
