#include "server/models/lifecycle.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/log.h"

namespace opserve {
namespace {

constexpr size_t kMostWaitingChanges = 256;
constexpr int kNiceness = 10;
constexpr std::chrono::milliseconds kRetirementInterval(20);

absl::Status NotInFolder(const std::string& name) {
  return WithReason(
      absl::NotFoundError(absl::StrCat("--models has no model \"", Printable(name), "\"")),
      Reason::kModelNotFound);
}

std::string FingerprintOfAll(const ModelVersions& places) {
  std::string text = places.status().ToString();
  for (const ModelPlace& place : places.value_or(std::vector<ModelPlace>()))
    text += FingerprintOf(place);
  return text;
}

}  // namespace

Lifecycle::Lifecycle(const ModelOptions& options, const Limits& limits, Engines& engines,
                     Repository& repository)
    : options_(options), repository_(repository), updater_(options, limits, engines, repository) {}

absl::Status Lifecycle::Start() {
  ASSIGN_OR_RETURN(ModelListing listing, FindModels(options_));
  RETURN_IF_ERROR(CheckListing(options_, listing));
  const std::vector<std::string>& first = options_.load_first;
  if (options_.control == ModelControl::kExplicit && std::ranges::count(first, "*") == 0) {
    const size_t left_out = std::erase_if(
        listing, [&](const auto& model) { return std::ranges::count(first, model.first) == 0; });
    if (left_out > 0)
      Log(LogLevel::kInfo, "models that wait for `opserve load NAME` or --load_model: ", left_out);
  }
  const absl::Status loaded = updater_.Update(listing, Updater::Occasion::kStart);
  if (!options_.skip_broken) RETURN_IF_ERROR(loaded);
  thread_ = std::jthread([this](const std::stop_token& stop) { Work(stop); });
  return absl::OkStatus();
}

void Lifecycle::Load(const std::string& name, Done done) {
  Add({[this, name] { return LoadNow(name); }, std::move(done)});
}

absl::Status Lifecycle::LoadNow(const std::string& name) {
  ASSIGN_OR_RETURN(const ModelListing listing, FindModels(options_));
  const auto found = listing.find(name);
  return found == listing.end() ? NotInFolder(name)
                                : updater_.Update({*found}, Updater::Occasion::kAsked);
}

void Lifecycle::Unload(const std::string& name, Done done) {
  const auto unload = [this, name] {
    if (!repository_.Has(name) && !FindModels(options_).value_or(ModelListing()).contains(name))
      return NotInFolder(name);
    updater_.Unload(name);
    return absl::OkStatus();
  };
  Add({unload, std::move(done)});
}

void Lifecycle::Rescan() {
  const auto scan = [this] {
    Scan(Updater::Occasion::kAsked);
    Log(LogLevel::kInfo, "the rescan has ended");
    return absl::OkStatus();
  };
  Add({scan, [](const absl::Status&) {}});
}

void Lifecycle::Scan(Updater::Occasion occasion) {
  absl::StatusOr<ModelListing> listing = FindModels(options_);
  const bool poll = occasion == Updater::Occasion::kPoll;
  const bool news = std::exchange(scan_error_, listing.status()) != listing.status();
  if (!listing.ok()) {
    if (news || !poll)
      Log(LogLevel::kWarning, "keeping the loaded models: ", listing.status().message());
    return;
  }
  std::map<std::string, std::string> seen;
  for (const std::string& name : repository_.Names()) seen[name] = "gone";
  for (const auto& [name, places] : *listing) seen[name] = FingerprintOfAll(places);
  for (const auto& [name, fingerprint] : seen) {
    // Files that have changed since the last poll may still be being copied.
    const bool settled = !poll || polled_[name] == fingerprint;
    if (settled && !listing->contains(name)) updater_.Unload(name);
    if (!settled || (options_.control == ModelControl::kExplicit && !repository_.Has(name)))
      listing->erase(name);
  }
  polled_ = std::move(seen);
  updater_.Update(*listing, occasion).IgnoreError();  // It logs and keeps each failure.
}

std::vector<ModelState> Lifecycle::Index() const {
  std::vector<ModelState> states = repository_.States();
  if (options_.control != ModelControl::kExplicit) return states;
  for (const auto& [name, places] : FindModels(options_).value_or(ModelListing())) {
    if (!places.ok() && !repository_.Has(name))
      states.push_back({name, "", false, places.status()});
    for (const ModelPlace& place : places.value_or(std::vector<ModelPlace>())) {
      const ModelState waiting{name, absl::StrCat(place.version), false,
                               absl::NotFoundError("not loaded")};
      const auto same = [&](const ModelState& s) {
        return s.name == waiting.name && s.version == waiting.version;
      };
      if (std::ranges::none_of(states, same)) states.push_back(waiting);
    }
  }
  std::ranges::stable_sort(states, {}, &ModelState::name);
  return states;
}

void Lifecycle::Add(Change change) {
  std::unique_lock lock(mutex_);
  if (!closed_ && changes_.size() < kMostWaitingChanges) {
    changes_.push_back(std::move(change));
    return added_.notify_one();
  }
  const bool closed = closed_;
  lock.unlock();
  change.done(
      closed
          ? WithReason(absl::UnavailableError("the server is shutting down"), Reason::kNotServing)
          : WithReason(absl::ResourceExhaustedError("too many loads are waiting; retry shortly"),
                       Reason::kQueueFull));
}

bool Lifecycle::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  return !busy_ && changes_.empty();
}

void Lifecycle::Work(const std::stop_token& stop) {
  // Calls go first: a kernel waits for its slowest thread.
  setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + kNiceness);
  const auto interval =
      std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(options_.poll_seconds));
  for (Clock::time_point next_poll = Clock::now() + interval; !stop.stop_requested();) {
    const Clock::time_point wake =
        updater_.FreeRetired() ? Clock::now() + kRetirementInterval : next_poll;
    std::unique_lock lock(mutex_);
    busy_ = false;
    const bool asked = added_.wait_until(lock, stop, wake, [this] { return !changes_.empty(); });
    if (!asked && closed_) {
      added_.wait(lock, stop, [] { return false; });
      return;
    }
    busy_ = true;
    if (asked) {
      const Change change = std::move(changes_.front());
      changes_.pop_front();
      lock.unlock();
      change.done(change.make());
    } else if (Clock::now() >= next_poll) {
      lock.unlock();
      if (options_.control == ModelControl::kPoll) Scan(Updater::Occasion::kPoll);
      next_poll = Clock::now() + interval;
    }
  }
}

}  // namespace opserve
