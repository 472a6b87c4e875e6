#include "kernels/tuning/tuner.h"

#include <cmath>

#include "absl/strings/str_format.h"
#include "core/status_macros.h"
#include "kernels/runtime/group_limits.h"
#include "kernels/tuning/timing.h"
#include "kernels/tuning/trials.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// A smaller gain may be noise, and so may one that does not show in every rematch.
constexpr int kRematches = 4;
constexpr double kClearGain = 1.03;

// Bytes of 0x3c are ordinary numbers in every type. Stale ones could be subnormal, and slow.
absl::StatusOr<Buffer> Filled(Device& device, Queue& queue, int64_t bytes) {
  ASSIGN_OR_RETURN(const Buffer buffer, device.Allocate(bytes));
  const std::vector<std::byte> ones(bytes, std::byte{0x3c});
  const absl::Status written = queue.Write(ones, buffer);
  RETURN_IF_ERROR(queue.Finish().status());
  RETURN_IF_ERROR(written);
  return buffer;
}

// For each tuning, the seconds of this work. One that the device cannot run takes forever.
absl::StatusOr<std::vector<double>> TimeAll(Device& device, const Stopwatch& stopwatch,
                                            const TrialWork& work,
                                            const std::vector<Tuning>& tunings) {
  std::vector<Buffer> inputs;
  for (const std::optional<TensorSpec>& operand : work.operands) {
    ASSIGN_OR_RETURN(inputs.emplace_back(), Filled(device, stopwatch.queue(), operand->bytes()));
  }
  ASSIGN_OR_RETURN(const Invocation call, Invoke(*work.op, work.operands));
  ASSIGN_OR_RETURN(const Buffer output, device.Allocate(call.y().bytes()));
  const auto time = [&](const Tuning& tuning) -> absl::StatusOr<double> {
    DeviceTraits traits = device.traits();
    traits.tuning = tuning;
    const auto plan_and_load = [&]() -> absl::StatusOr<LoadedPlan> {
      ASSIGN_OR_RETURN(LaunchPlan plan, Plan(*work.op, call, traits));
      return device.Load(std::move(plan));
    };
    ASSIGN_OR_RETURN(const LoadedPlan loaded, InGroupsThatFit(plan_and_load));
    return stopwatch.MedianSeconds(0.1, [&](int64_t) {
      return stopwatch.queue().Run(loaded, {inputs, {&output, 1}, {}});
    });
  };
  std::vector<double> times;
  for (const Tuning& tuning : tunings) {
    const absl::StatusOr<double> seconds = time(tuning);
    if (!seconds.ok() && times.empty()) return seconds.status();
    times.push_back(seconds.value_or(INFINITY));
  }
  return times;
}

// How many times as fast as the first each tuning is: the geometric mean over the trial's work.
absl::StatusOr<std::vector<double>> Gains(Device& device, const Stopwatch& stopwatch,
                                          const Trial& trial, const std::vector<Tuning>& tunings) {
  std::vector<double> gains(tunings.size(), 1);
  for (const TrialWork& work : trial.work) {
    const auto times = TimeAll(device, stopwatch, work, tunings);
    if (!times.ok()) return WithContext(trial.name, times.status());
    for (size_t i = 0; i < gains.size(); ++i) {
      gains[i] *= std::pow((*times)[0] / (*times)[i], 1.0 / static_cast<double>(trial.work.size()));
    }
  }
  return gains;
}

}  // namespace

absl::StatusOr<Tuning> Tune(Device& device,
                            const std::function<void(const std::string&)>& progress) {
  ASSIGN_OR_RETURN(const Stopwatch stopwatch, Stopwatch::Open(device));
  const std::vector<Trial> trials = Trials(device.traits().shape);
  Tuning winners;
  for (const Trial& trial : trials) {
    std::vector<Tuning> tunings{winners};
    for (Tuning candidate : trial.candidates) {
      candidate.insert(winners.begin(), winners.end());
      tunings.push_back(std::move(candidate));
    }
    ASSIGN_OR_RETURN(const std::vector<double> gains, Gains(device, stopwatch, trial, tunings));
    const auto best = std::max_element(gains.begin(), gains.end());
    const Tuning& challenger = tunings[best - gains.begin()];
    double gain = *best;
    for (int rematch = 0; rematch < kRematches && gain >= kClearGain; ++rematch) {
      ASSIGN_OR_RETURN(const std::vector<double> again,
                       Gains(device, stopwatch, trial, {winners, challenger}));
      gain = std::min(gain, again[1]);
    }
    if (gain >= kClearGain) winners = challenger;
    progress(absl::StrFormat(
        "[%d/%d] %s: %s", &trial - trials.data() + 1, trials.size(), trial.name,
        gain >= kClearGain ? absl::StrFormat("%.2f times as fast", gain) : "the default stays"));
  }
  return winners;
}

}  // namespace opserve
