#include "kernels/tuning/timing.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/status_macros.h"

namespace opserve {

absl::StatusOr<double> MedianSeconds(Queue& queue, double budget_seconds,
                                     const std::function<absl::Status(int64_t)>& enqueue) {
  int64_t call = 0;
  const auto round = [&](int64_t calls) -> absl::StatusOr<double> {
    const auto start = std::chrono::steady_clock::now();
    absl::Status status;
    for (int64_t i = 0; i < calls && status.ok(); ++i) status = enqueue(call++);
    RETURN_IF_ERROR(queue.Finish().status());
    RETURN_IF_ERROR(status);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return elapsed.count() / static_cast<double>(calls);
  };
  RETURN_IF_ERROR(round(1).status());
  ASSIGN_OR_RETURN(const double estimate, round(2));
  std::array<double, 7> rounds{};
  const auto calls =
      static_cast<int64_t>(std::clamp(budget_seconds / rounds.size() / estimate, 1.0, 500.0));
  for (double& seconds : rounds) {
    ASSIGN_OR_RETURN(seconds, round(calls));
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace opserve
