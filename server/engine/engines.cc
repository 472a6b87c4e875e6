#include "server/engine/engines.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// A job's load is 1 for being a job, and 1 for each time that it does this much arithmetic.
constexpr double kArithmeticPerLoad = 1 << 20;

const char* Describe(Engine::State state) {
  switch (state) {
    case Engine::State::kHung:
      return "hangs, and gets no work until it answers";
    case Engine::State::kLost:
      return "is lost, and gets no more work";
    default:
      return "answers again";
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engines>> Engines::Start(
    std::vector<std::unique_ptr<Device>> devices, const Limits& limits,
    const EngineOptions& options) {
  std::unique_ptr<Engines> engines(new Engines);
  const auto move = [self = engines.get()](Batch jobs) { self->Move(std::move(jobs)); };
  for (std::unique_ptr<Device>& device : devices) {
    ASSIGN_OR_RETURN(engines->members_.emplace_back().engine,
                     Engine::Start(std::move(device), limits, options, move));
  }
  return engines;
}

absl::StatusOr<std::shared_ptr<Engine>> Engines::Choose(double arithmetic) {
  Member* least = nullptr;
  for (Member& member : members_) {
    if (member.engine->state() != Engine::State::kWorking) continue;
    if (least == nullptr || member.load < least->load) least = &member;
  }
  if (least == nullptr) {
    return WithReason(absl::UnavailableError("every device of this server has failed"),
                      Reason::kDeviceFailed);
  }
  const int64_t load = 1 + static_cast<int64_t>(arithmetic / kArithmeticPerLoad);
  least->load += load;
  return std::shared_ptr<Engine>(least->engine.get(),
                                 [least, load](Engine*) { least->load -= load; });
}

void Engines::Move(Batch jobs) {
  for (std::unique_ptr<Job>& job : jobs) {
    const absl::StatusOr<std::shared_ptr<Engine>> engine = Choose(job->plan->size.arithmetic);
    if (engine.ok()) {
      job->engine = *engine;
      (*engine)->Submit(std::move(job));
    } else {
      Complete(std::move(job), engine.status());
    }
  }
}

std::vector<std::string> Engines::Watch(Clock::duration interval) {
  std::vector<std::string> changes;
  for (Member& member : members_) {
    member.engine->Watch(interval);
    const Engine::State state = member.engine->state();
    if (std::exchange(member.reported, state) == state) continue;
    changes.push_back(
        absl::StrCat("device ", ToString(member.engine->device().info()), " ", Describe(state)));
  }
  return changes;
}

bool Engines::Works(const Device& device) const {
  return std::ranges::any_of(members_, [&](const Member& member) {
    return &member.engine->device() == &device && member.engine->state() == Engine::State::kWorking;
  });
}

int64_t Engines::working_count() const {
  return std::ranges::count(members_, Engine::State::kWorking,
                            [](const Member& member) { return member.engine->state(); });
}

bool Engines::SafeToStop() const {
  // A lane may be busy with a probe, or with the last slice of a cancelled batch.
  constexpr int kTries = 100;
  const auto busy = [](const Member& member) { return member.engine->busy(); };
  if (working_count() < std::ssize(members_)) return false;
  for (int i = 0; i < kTries; ++i) {
    if (std::ranges::none_of(members_, busy)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

std::vector<Engine*> Engines::all() const {
  std::vector<Engine*> engines;
  for (const Member& member : members_) engines.push_back(member.engine.get());
  return engines;
}

std::vector<Device*> Engines::devices() const {
  std::vector<Device*> devices;
  for (const Member& member : members_) devices.push_back(&member.engine->device());
  return devices;
}

std::string Engines::Names() const {
  return absl::StrJoin(devices(), ", ",
                       [](std::string* text, const Device* one) { *text += one->info().name; });
}

EngineCounts Engines::counts() const {
  EngineCounts sum;
  for (const Member& member : members_) {
    const EngineCounts one = member.engine->counts();
    sum.batches += one.batches;
    sum.batched_jobs += one.batched_jobs;
    sum.launches += one.launches;
    sum.waiting_jobs += one.waiting_jobs;
  }
  return sum;
}

DeviceCounts Engines::device_counts() const {
  DeviceCounts sum;
  for (const Member& member : members_) {
    const DeviceCounts one = member.engine->device().counts();
    sum.programs_built += one.programs_built;
    sum.programs_loaded += one.programs_loaded;
    sum.programs_cached += one.programs_cached;
    sum.used_bytes += one.used_bytes;
    sum.pooled_bytes += one.pooled_bytes;
  }
  return sum;
}

}  // namespace opserve
