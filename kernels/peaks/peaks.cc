#include "kernels/peaks/peaks.h"

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/peaks/params.h"
#include "kernels/tuning/timing.h"

namespace opserve {
namespace {

constexpr int64_t kBlockBytes = 1 << 20;
constexpr int64_t kProductSteps = 2048;
// In a shorter launch, two of a CPU's threads often share one core throughout.
constexpr int64_t kItemsPerUnit = 4096;

class PeakTimer {
 public:
  PeakTimer(Device& device, const Stopwatch& stopwatch, Buffer x, Buffer y, int64_t bytes)
      : device_(device), stopwatch_(stopwatch), x_(std::move(x)), y_(std::move(y)), bytes_(bytes) {}

  absl::StatusOr<Peaks> Measure() const {
    const bool cpu = IsCpu(device_.traits());
    const int64_t products = std::min<int64_t>(
        int64_t{device_.traits().compute_units} * kItemsPerUnit, bytes_ / 64 / 64 * 64);
    const auto multiply_adds = static_cast<double>(products * PEAK_CHAINS * kProductSteps);
    Peaks peaks;
    for (const auto& [width, lanes] : {std::pair("narrow", cpu ? 8 : 2), {"wide", cpu ? 16 : 4}}) {
      for (const int64_t steps : {cpu ? 1024 : 1, cpu ? 16384 : 2}) {
        ASSIGN_OR_RETURN(const double seconds,
                         Time(absl::StrCat("copy_", width), bytes_ / 4 / lanes / steps, steps));
        peaks.copy_rate = std::max(peaks.copy_rate, 2 * static_cast<double>(bytes_) / seconds);
      }
      ASSIGN_OR_RETURN(const double seconds,
                       Time(absl::StrCat("multiply_", width), products, kProductSteps));
      peaks.fma_rate = std::max(peaks.fma_rate, lanes * multiply_adds / seconds);
    }
    ASSIGN_OR_RETURN(peaks.launch_seconds, Time("copy_wide", 1, 0));
    peaks.matrix_rate = peaks.fma_rate;
    if (HasMatrixUnits(device_.traits(), DType::kF16)) {
      constexpr int kEachItem = 16 * 16 * 8 / 32;
      ASSIGN_OR_RETURN(const double seconds, Time("multiply_matrices", products, kProductSteps));
      peaks.matrix_rate = kEachItem * multiply_adds / seconds;
    }
    return peaks;
  }

 private:
  absl::StatusOr<double> Time(const std::string& kernel, int64_t items, int64_t steps) const {
    const DeviceTraits& traits = device_.traits();
    ProgramBuilder program("peaks/peaks.cl", traits, GroupSize(traits, 128), bytes_ / 4);
    program.DefineType("X", DType::kF16)
        .Define("MATRIX_UNITS", HasMatrixUnits(traits, DType::kF16));
    LaunchPlan plan;
    plan.launches.push_back(program.Call(kernel, {kX, kY}, PeakParams{steps}, items));
    ASSIGN_OR_RETURN(const LoadedPlan loaded, device_.Load(std::move(plan)));
    return stopwatch_.MedianSeconds(0.1, [&](int64_t) {
      return stopwatch_.queue().Run(loaded, {{&x_, 1}, {&y_, 1}, {}});
    });
  }

  Device& device_;
  const Stopwatch& stopwatch_;
  const Buffer x_, y_;
  const int64_t bytes_;
};

}  // namespace

absl::StatusOr<Peaks> MeasurePeaks(Device& device, int64_t most_bytes) {
  const int64_t wanted = device.info().kind == "cpu" ? 256 * kBlockBytes : 1024 * kBlockBytes;
  const int64_t room = std::min({wanted, most_bytes / 2, device.info().max_allocation_bytes});
  const int64_t bytes = std::max<int64_t>(room / kBlockBytes, 1) * kBlockBytes;
  ASSIGN_OR_RETURN(const Buffer x, device.Allocate(bytes));
  ASSIGN_OR_RETURN(const Buffer y, device.Allocate(bytes));
  const std::vector<float> block(kBlockBytes / sizeof(float), 0.001F);
  ASSIGN_OR_RETURN(const Stopwatch stopwatch, Stopwatch::Open(device));
  for (int64_t offset = 0; offset < bytes; offset += kBlockBytes) {
    RETURN_IF_ERROR(stopwatch.queue().Write(std::as_bytes(std::span(block)), x, offset));
  }
  RETURN_IF_ERROR(stopwatch.queue().Finish().status());
  return PeakTimer(device, stopwatch, x, y, bytes).Measure();
}

}  // namespace opserve
