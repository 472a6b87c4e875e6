#include "kernels/tuning/timing.h"

#include <algorithm>
#include <array>

#include "core/status_macros.h"

namespace opserve {

absl::StatusOr<Stopwatch> Stopwatch::Open(Device& device) {
  const int64_t bytes = device.info().kind == "cpu"
                            ? 0
                            : std::min<int64_t>(64 << 20, device.info().max_allocation_bytes);
  Stopwatch stopwatch;
  ASSIGN_OR_RETURN(stopwatch.from_, device.AllocateHost(bytes));
  ASSIGN_OR_RETURN(stopwatch.to_, device.Allocate(bytes));
  ASSIGN_OR_RETURN(stopwatch.queue_, Queue::Open(device, /*timed=*/true));
  return stopwatch;
}

absl::StatusOr<double> Stopwatch::MedianSeconds(
    double budget_seconds, const std::function<absl::Status(int64_t)>& enqueue) const {
  int64_t call = 0;
  const auto round = [&](int64_t calls) -> absl::StatusOr<double> {
    absl::Status status = queue_->Write(from_.host_view(), to_);
    for (int64_t i = 0; i < calls && status.ok(); ++i) status = enqueue(call++);
    ASSIGN_OR_RETURN(const QueueReport report, queue_->Finish());
    RETURN_IF_ERROR(status);
    return report.compute_seconds / static_cast<double>(calls);
  };
  RETURN_IF_ERROR(round(1).status());
  ASSIGN_OR_RETURN(const double estimate, round(2));
  std::array<double, 7> rounds{};
  const auto calls =
      static_cast<int64_t>(std::clamp(budget_seconds / rounds.size() / estimate, 1.0, 48.0));
  for (double& seconds : rounds) {
    ASSIGN_OR_RETURN(seconds, round(calls));
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2];
}

}  // namespace opserve
