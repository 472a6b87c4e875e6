#include "server/engine/profile.h"

#include <set>

#include "absl/strings/str_join.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

// A step that picks from a large operand, like a gather, reads no more than it has work for.
double BytesMoved(const Invocation& call, const Work& work) {
  const double most = std::max(work.arithmetic, static_cast<double>(call.y().elements()));
  double bytes = 0;
  for (const std::optional<TensorSpec>& x : call.operands) {
    if (x) bytes += std::min(static_cast<double>(x->elements()), most) * SizeOf(x->dtype);
  }
  for (const TensorSpec& y : call.outputs) bytes += static_cast<double>(y.bytes());
  return bytes + (call.epilogue ? static_cast<double>(call.y().bytes()) : 0);
}

std::string KernelsOf(const LaunchPlan& plan) {
  std::set<std::string> kernels;
  for (const Launch& launch : plan.launches) {
    kernels.insert(launch.task.empty() ? launch.kernel : launch.task);
  }
  return absl::StrJoin(kernels, ",");
}

// Work counts four products of bytes as one, and matrix units do two in the time of one f16's.
double RateOf(const Work& work, DType type, const Peaks& peaks) {
  if (!work.of_matrices || SizeOf(type) > 2) return peaks.fma_rate;
  return std::max(peaks.fma_rate, peaks.matrix_rate / (SizeOf(type) == 1 ? 2 : 1));
}

}  // namespace

absl::Status Profiler::MeasureDevice(Device& device, const Limits& limits) {
  if (measured()) return absl::OkStatus();
  const absl::StatusOr<Peaks> peaks = MeasurePeaks(device, limits.max_working_bytes);
  device.FreeIdleBuffers();
  RETURN_IF_ERROR(peaks.status());
  const std::lock_guard lock(mutex_);
  peaks_ = *peaks;
  return absl::OkStatus();
}

bool Profiler::measured() const {
  const std::lock_guard lock(mutex_);
  return peaks_.has_value();
}

std::vector<StepProfile> Profiler::StepsOf(const Executable& executable, const Graph& named,
                                           std::span<const double> seconds) const {
  const std::lock_guard lock(mutex_);
  std::vector<StepProfile> steps;
  for (size_t i = 0; peaks_ && i < seconds.size(); ++i) {
    const LaunchPlan& plan = executable.plans[i].plan;
    if (plan.launches.empty()) continue;
    const Graph::Node& node = named.nodes[i];
    const Invocation call = InvocationOf(named, node, 1);
    const Work work = node.op->WorkOf(call);
    steps.push_back({node.label, KernelsOf(plan), ToString(call.y()), seconds[i],
                     work.arithmetic / RateOf(work, call.x().dtype, *peaks_),
                     BytesMoved(call, work) / peaks_->copy_rate});
  }
  return steps;
}

}  // namespace opserve
