// Times a peer as `opserve bench` times one caller of opserve, and reports in the same form.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace opserve::bench {

inline constexpr char kLoadUsage[] = "BYTES WARM_UP DURATION IDLE MAX_IDLE";

// Times are in seconds.
struct Load {
  int64_t bytes = 0;
  double warm_up = 0;
  double duration = 0;
  double idle = 0;  // Before each call comes a random pause from `idle` to `max_idle`.
  double max_idle = 0;
};

// From the words that kLoadUsage names.
absl::StatusOr<Load> ParseLoad(std::span<char* const> words);

std::string RandomBytes(int64_t size);

// Makes calls one after another, at least one, and prints their rate and latencies as JSON.
absl::Status TimeCalls(const Load& load, const std::function<absl::Status()>& call);

// Prints an error, and gives the program's exit status.
int Finish(const absl::Status& status);

}  // namespace opserve::bench
