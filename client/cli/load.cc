#include "client/cli/load.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <thread>
#include <unordered_map>

#include "client/cli/placement.h"
#include "core/status_macros.h"

namespace opserve::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Hands out the requests of one phase to all callers.
class Schedule {
 public:
  explicit Schedule(const LoadOptions& options)
      : options_(options), end_(Clock::now() + options.duration) {}

  // Waits out an idle gap, and says whether to send another request.
  bool Next(std::minstd_rand& random) {
    if (options_.count && started_.fetch_add(1, std::memory_order_relaxed) >= *options_.count) {
      return false;
    }
    if (options_.max_idle.count() > 0) {
      std::uniform_int_distribution gap(options_.min_idle.count(), options_.max_idle.count());
      std::this_thread::sleep_until(
          std::min(end_, Clock::now() + std::chrono::nanoseconds(gap(random))));
    }
    return Clock::now() < end_ && (options_.interrupted == nullptr || !*options_.interrupted);
  }

 private:
  const LoadOptions& options_;
  const Clock::time_point end_;
  std::atomic<int64_t> started_ = 0;
};

// What one caller saw. Callers share nothing while they run.
struct Tally {
  std::vector<float> latencies;
  Execution sums;
  int64_t failures = 0;
  absl::Status first_failure;
  bool server_lost = false;

  void Add(Clock::time_point sent, const absl::StatusOr<Response>& response) {
    if (!response.ok()) {
      ++failures;
      first_failure.Update(response.status());
      server_lost |= absl::IsUnavailable(response.status());
      return;
    }
    latencies.push_back(static_cast<float>(Seconds(Clock::now() - sent).count()));
    sums.batch_size += response->execution.batch_size;
    sums.queue_seconds += response->execution.queue_seconds;
    sums.transfer_seconds += response->execution.transfer_seconds;
    sums.compute_seconds += response->execution.compute_seconds;
  }
};

struct Caller {
  const Client* client;
  std::vector<Request> requests;  // One for each that may be in flight.
  std::optional<Stream> stream;
  std::minstd_rand random;
  bool retry;

  Tally Run(Schedule& schedule) { return stream ? RunStream(schedule) : RunCalls(schedule); }

  Tally RunCalls(Schedule& schedule) {
    Tally tally;
    while (!tally.server_lost && schedule.Next(random)) {
      const Clock::time_point sent = Clock::now();
      tally.Add(sent, client->Run(requests.front(), {.retry = retry}));
    }
    return tally;
  }

  Tally RunStream(Schedule& schedule) {
    struct Pending {
      const Request* request;
      Clock::time_point sent;
    };
    Tally tally;
    std::unordered_map<uint64_t, Pending> pending;
    const auto send = [&](const Request& request) {
      if (tally.server_lost || !schedule.Next(random)) return;
      const Clock::time_point sent = Clock::now();
      const absl::StatusOr<uint64_t> id = stream->Send(request, {.retry = retry});
      if (id.ok()) pending.emplace(*id, Pending{&request, sent});
      if (!id.ok()) tally.Add(sent, id.status());
    };

    std::ranges::for_each(requests, send);
    while (!pending.empty()) {
      const std::optional<Answer> answer = stream->Receive();
      if (!answer) break;
      const Pending answered = pending.extract(answer->id).mapped();
      tally.Add(answered.sent, answer->response);
      send(*answered.request);
    }
    return tally;
  }
};

// Adds `count` callers on one connection, after a call that shows that the request works and how
// large its results are.
absl::Status AddCallers(const Client& client, size_t count, const Request& request,
                        const LoadOptions& options, std::vector<Caller>& callers) {
  ASSIGN_OR_RETURN(const Response response, client.Run(request));
  const size_t depth = std::max(1, options.in_flight);
  std::vector<Request> requests(count * depth, request);
  if (options.shared_memory) {
    std::map<std::string, size_t> sizes;
    for (const NamedTensor& output : response.outputs)
      sizes[output.name] = output.tensor.bytes.size();
    ASSIGN_OR_RETURN(requests, InSharedMemory(client, request, sizes, requests.size()));
  }
  for (auto first = requests.begin(); first != requests.end(); first += depth) {
    callers.push_back(
        {&client, {first, first + depth}, {}, std::minstd_rand(callers.size() + 1), options.retry});
    if (options.in_flight > 0) {
      ASSIGN_OR_RETURN(callers.back().stream,
                       client.OpenStream({.max_in_flight = options.in_flight}));
    }
  }
  return absl::OkStatus();
}

LoadReport Summarize(const std::vector<Tally>& tallies, Seconds elapsed) {
  LoadReport report;
  report.seconds = elapsed.count();
  std::vector<float> latencies;
  for (const Tally& tally : tallies) {
    latencies.insert(latencies.end(), tally.latencies.begin(), tally.latencies.end());
    report.failures += tally.failures;
    report.first_failure.Update(tally.first_failure);
  }
  report.requests = std::ssize(latencies);
  if (latencies.empty()) return report;

  std::ranges::sort(latencies);
  const auto percentile = [&](size_t p) { return latencies[(latencies.size() * p - 1) / 100]; };
  report.p50 = percentile(50);
  report.p99 = percentile(99);
  report.max = percentile(100);
  const auto count = static_cast<double>(report.requests);
  const auto mean = [&](auto field) {
    double sum = 0;
    for (const Tally& tally : tallies) sum += tally.sums.*field;
    return sum / count;
  };
  report.batch_size = mean(&Execution::batch_size);
  report.queue_seconds = mean(&Execution::queue_seconds);
  report.transfer_seconds = mean(&Execution::transfer_seconds);
  report.compute_seconds = mean(&Execution::compute_seconds);
  return report;
}

LoadReport RunPhase(std::vector<Caller>& callers, const LoadOptions& options) {
  const Clock::time_point start = Clock::now();
  Schedule schedule(options);
  std::vector<Tally> tallies(callers.size());
  {
    std::vector<std::jthread> threads;
    for (size_t i = 0; i < callers.size(); ++i) {
      threads.emplace_back([&, i] { tallies[i] = callers[i].Run(schedule); });
    }
  }
  return Summarize(tallies, Clock::now() - start);
}

}  // namespace

absl::StatusOr<LoadReport> GenerateLoad(std::span<const Client> connections, const Request& request,
                                        const LoadOptions& options) {
  if (connections.empty() || options.callers < std::ssize(connections)) {
    return Invalid("each connection needs a caller, but there are ", connections.size(),
                   " connections and ", options.callers, " callers");
  }
  if (options.min_idle > options.max_idle)
    return Invalid("the shortest idle gap exceeds the longest");
  if (options.max_idle.count() > 0 && options.in_flight > 1) {
    return Invalid("a caller with several requests in flight cannot have idle gaps");
  }

  std::vector<Caller> callers;
  for (size_t i = 0; i < connections.size(); ++i) {
    const size_t count = (options.callers + i) / connections.size();
    RETURN_IF_ERROR(AddCallers(connections[i], count, request, options, callers));
  }
  const LoadReport warm_up =
      RunPhase(callers, {.duration = options.warm_up, .interrupted = options.interrupted});
  LoadReport report = RunPhase(callers, options);
  if (options.retry) {  // It is meant to show that none is lost.
    report.failures += warm_up.failures;
    report.first_failure.Update(warm_up.first_failure);
  }
  return report;
}

}  // namespace opserve::cli
