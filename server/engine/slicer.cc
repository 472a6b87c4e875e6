#include "server/engine/slicer.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/status_macros.h"

namespace opserve {
namespace {

constexpr double kSliceSeconds = 0.02;
// Less than this is mostly the cost of launching and waiting.
constexpr double kBriefSeconds = 0.001;

bool RunsOnCores(const Device& device) {
  return device.traits().shape == KernelShape::kCpu || device.info().kind == "cpu";
}

}  // namespace

double PessimisticSeconds(const Device& device, double arithmetic, double elements) {
  constexpr double kArithmeticPerElement = 8;
  const double each_unit = RunsOnCores(device) ? 1e9 : 1.5e10;
  return (arithmetic + kArithmeticPerElement * elements) /
         (each_unit * device.traits().compute_units);
}

Slicer::Slicer(const Device& device, Queue& queue, const Pause& pause)
    : device_(device), queue_(queue), pause_(pause) {}

absl::Status Slicer::Launch(const LoadedPlan& plan, const Bindings& bindings, size_t launch,
                            LaunchTime& time) {
  const int64_t groups = plan.plan.launches[launch].groups;
  // With fewer groups, a part would leave much of the device idle.
  const int64_t fewest = int64_t{device_.traits().compute_units} * (RunsOnCores(device_) ? 1 : 8);
  for (int64_t first = 0; first < groups;) {
    const auto seconds_of = [&](int64_t count) {
      return time * static_cast<double>(count) / static_cast<double>(groups);
    };
    RETURN_IF_ERROR(MakeRoom(seconds_of(groups - first)));
    const double parts = std::max(1.0, std::ceil(seconds_of(groups - first) / kSliceSeconds));
    const auto even = static_cast<int64_t>(std::ceil(static_cast<double>(groups - first) / parts));
    const int64_t count = std::min((even + fewest - 1) / fewest * fewest, groups - first);
    for (double* sum : {&slice_seconds_, &compute_seconds_, &batch_seconds_})
      *sum += seconds_of(count);
    queued_.emplace_back(&time, time);
    RETURN_IF_ERROR(queue_.RunPart(plan, bindings, launch, first, count));
    first += count;
  }
  return absl::OkStatus();
}

// A CPU's copy may have to fault its pages in.
int64_t Slicer::BytesPerSlice() const { return RunsOnCores(device_) ? 32 << 20 : 256 << 20; }

absl::StatusOr<Queue*> Slicer::QueueForMoving(int64_t bytes) {
  const double seconds =
      kSliceSeconds * static_cast<double>(bytes) / static_cast<double>(BytesPerSlice());
  RETURN_IF_ERROR(MakeRoom(seconds));
  slice_seconds_ += seconds;
  return &queue_;
}

template <class Move>
absl::Status Slicer::InParts(size_t bytes, const Move& move) {
  for (size_t first = 0, count = 0; first < bytes; first += count) {
    count = std::min<size_t>(BytesPerSlice(), bytes - first);
    RETURN_IF_ERROR(QueueForMoving(static_cast<int64_t>(count)).status());
    RETURN_IF_ERROR(move(first, count));
  }
  return absl::OkStatus();
}

absl::Status Slicer::Write(std::span<const std::byte> from, const Buffer& to, int64_t offset) {
  return InParts(from.size(), [&](size_t first, size_t count) {
    const int64_t at = offset + static_cast<int64_t>(first);
    if (to.host == nullptr) return queue_.Write(from.subspan(first, count), to, at);
    std::memcpy(to.host + at, from.data() + first, count);
    return absl::OkStatus();
  });
}

absl::Status Slicer::Read(const Buffer& from, int64_t offset, std::span<std::byte> to,
                          const absl::Status* given_up) {
  return InParts(to.size(), [&](size_t first, size_t count) {
    if (given_up != nullptr && !given_up->ok()) return absl::OkStatus();
    return queue_.Read(from, offset + static_cast<int64_t>(first), to.subspan(first, count));
  });
}

bool Slicer::brief() const { return batch_seconds_ < kBriefSeconds; }

absl::Status Slicer::MakeRoom(double seconds) {
  const bool fits = slice_seconds_ < kBriefSeconds || slice_seconds_ + seconds <= kSliceSeconds;
  return fits ? absl::OkStatus() : EndSlice();
}

absl::Status Slicer::EndSlice() {
  RETURN_IF_ERROR(Finish());
  RETURN_IF_ERROR(pause_(std::chrono::steady_clock::now() - slice_began_));
  slice_began_ = std::chrono::steady_clock::now();
  return absl::OkStatus();
}

absl::Status Slicer::Checkpoint() {
  RETURN_IF_ERROR(Finish());
  return pause_({});
}

absl::Status Slicer::Finish() {
  ASSIGN_OR_RETURN(const QueueReport report, queue_.Finish());
  report_.launches += report.launches;
  report_.transfer_seconds += report.transfer_seconds;
  report_.compute_seconds += report.compute_seconds;
  if (report.compute_seconds > 0 && compute_seconds_ > 0) {
    // The first groups of a launch may be its cheapest, so one slice proves only so much speed.
    constexpr double kMostGain = 8;
    const double ratio = std::max(report.compute_seconds / compute_seconds_, 1 / kMostGain);
    for (const auto& [time, expected] : queued_) *time = expected * ratio;
  }
  queued_.clear();
  slice_seconds_ = compute_seconds_ = 0;
  return absl::OkStatus();
}

}  // namespace opserve
