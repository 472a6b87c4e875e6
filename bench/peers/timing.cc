#include "bench/peers/timing.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "core/status_macros.h"

namespace opserve::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double SecondsSince(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

}  // namespace

absl::StatusOr<Load> ParseLoad(std::span<char* const> words) {
  Load load;
  if (words.size() == 5 && absl::SimpleAtoi(words[0], &load.bytes) &&
      absl::SimpleAtod(words[1], &load.warm_up) && absl::SimpleAtod(words[2], &load.duration) &&
      absl::SimpleAtod(words[3], &load.idle) && absl::SimpleAtod(words[4], &load.max_idle) &&
      load.bytes > 0 && load.idle <= load.max_idle) {
    return load;
  }
  return absl::InvalidArgumentError(absl::StrFormat("expected the numbers %s", kLoadUsage));
}

std::string RandomBytes(int64_t size) {
  std::string bytes(size, '\0');
  std::ranges::generate(
      bytes, [random = std::minstd_rand()]() mutable { return static_cast<char>(random() >> 8); });
  return bytes;
}

absl::Status TimeCalls(const Load& load, const std::function<absl::Status()>& call) {
  for (const Clock::time_point start = Clock::now(); SecondsSince(start) < load.warm_up;) {
    RETURN_IF_ERROR(call());
  }

  // Other gaps than opserve's caller draws, so that two who pause side by side wake apart.
  std::minstd_rand random(std::random_device{}());
  std::uniform_real_distribution gap(load.idle, load.max_idle);
  std::vector<double> latencies;
  const Clock::time_point start = Clock::now();
  do {
    if (load.max_idle > 0) std::this_thread::sleep_for(Seconds(gap(random)));
    const Clock::time_point sent = Clock::now();
    RETURN_IF_ERROR(call());
    latencies.push_back(SecondsSince(sent));
  } while (SecondsSince(start) + load.idle < load.duration);
  const double rate = static_cast<double>(latencies.size()) / SecondsSince(start);

  std::ranges::sort(latencies);
  const auto percentile = [&](size_t p) { return latencies[(latencies.size() * p - 1) / 100]; };
  std::cout << absl::StrFormat(
                   R"({"requests": %d, "requests_per_second": %g, "p50": %g, "p99": %g})",
                   latencies.size(), rate, percentile(50), percentile(99))
            << '\n';
  return absl::OkStatus();
}

int Finish(const absl::Status& status) {
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace opserve::bench
