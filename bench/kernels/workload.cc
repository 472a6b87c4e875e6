#include "bench/kernels/workload.h"

#include "core/status_macros.h"
#include "kernels/tuning/timing.h"
#include "selftest/reference/check.h"
#include "selftest/reference/random.h"

namespace opserve::bench {
namespace {

// Runs rotate through this many bytes, several times the cache of any device.
constexpr int64_t kRotatedBytes = int64_t{256} << 20;

}  // namespace

absl::StatusOr<LoadedPlan> Workload::Load(const Case& c) const {
  DeviceTraits traits = device_.traits();
  for (const auto& [name, value] : c.tuning) traits.tuning[name] = value;
  ASSIGN_OR_RETURN(LaunchPlan plan, Plan(c.operation, c.operands, 1, traits));
  return device_.Load(std::move(plan));
}

absl::Status Workload::AddX(const TensorSpec& x, size_t copies, Ready& ready) {
  Data& data = data_[x.dtype];
  if (std::ssize(data.host.view()) < x.bytes()) {
    data = {reference::RandomTensor({x.dtype, {x.elements()}}, /*seed=*/1).bytes, {}};
  }
  ready.inputs.emplace_back(Tensor{x, data.host.Slice(0, x.bytes())});
  data.copies.resize(std::max(data.copies.size(), copies));
  for (Buffer& copy : std::span(data.copies).first(copies)) {
    if (copy.size < x.bytes()) {
      ASSIGN_OR_RETURN(copy, device_.Allocate(x.bytes()));
      RETURN_IF_ERROR(queue_.Write(ready.inputs[0]->bytes.view(), copy));
    }
    ready.xs.push_back(copy);
  }
  return absl::OkStatus();
}

absl::StatusOr<Workload::Ready> Workload::Prepare(const Case& c, bool rotate) {
  Ready ready;
  ASSIGN_OR_RETURN(ready.y, OutputOf(c.operation, c.operands));
  ASSIGN_OR_RETURN(ready.plan, Load(c));
  const int64_t bytes = c.operands[0]->bytes() + ready.y.bytes();
  const size_t copies = rotate ? std::min<int64_t>(kRotatedBytes / bytes + 1, 256) : 1;
  RETURN_IF_ERROR(AddX(*c.operands[0], copies, ready));
  ready.operands.resize(c.operands.size());
  for (size_t i = 1; i < c.operands.size(); ++i) {
    const bool bias = c.operands[i]->dtype == DType::kS32;
    ready.inputs.emplace_back(reference::RandomTensor(
        *c.operands[i], i,
        bias ? reference::RandomValues{-1000, 1000} : reference::RandomValues{}));
    ASSIGN_OR_RETURN(ready.operands[i], device_.Allocate(c.operands[i]->bytes()));
    RETURN_IF_ERROR(queue_.Write(ready.inputs[i]->bytes.view(), ready.operands[i]));
  }
  while (ready.ys.size() < copies) {
    ASSIGN_OR_RETURN(ready.ys.emplace_back(), device_.Allocate(ready.y.bytes()));
  }
  for (const int64_t size : ready.plan.plan.scratch_bytes) {
    ASSIGN_OR_RETURN(ready.scratch.emplace_back(), device_.Allocate(size));
  }
  for (size_t call = 0; call < copies; ++call) RETURN_IF_ERROR(Enqueue(ready, call));
  RETURN_IF_ERROR(queue_.Finish().status());
  return ready;
}

absl::Status Workload::Enqueue(Ready& ready, size_t call) {
  const size_t turn = call % ready.xs.size();
  ready.operands[0] = ready.xs[turn];
  return queue_.Run(ready.plan, {ready.operands, {&ready.ys[turn], 1}, ready.scratch});
}

absl::StatusOr<std::future<absl::Status>> Workload::Check(const Case& c) {
  ASSIGN_OR_RETURN(const Ready ready, Prepare(c, /*rotate=*/false));
  ASSIGN_OR_RETURN(const Buffer host, device_.AllocateHost(ready.y.bytes()));
  RETURN_IF_ERROR(queue_.Read(ready.ys[0], 0, host.host_view()));
  RETURN_IF_ERROR(queue_.Finish().status());
  // A sample, of fewer elements where each takes many terms.
  const double terms = c.arithmetic() / static_cast<double>(ready.y.elements());
  const reference::CheckOptions sample{static_cast<int64_t>(std::clamp(1e6 / terms, 2.0, 4096.0))};
  return std::async(std::launch::async, reference::CheckResult, c.operation, ready.inputs,
                    Tensor{ready.y, {host.host_view(), host.owner}}, sample);
}

absl::StatusOr<double> Workload::Time(const Case& c, double budget_seconds) {
  ASSIGN_OR_RETURN(Ready ready, Prepare(c, /*rotate=*/true));
  return stopwatch_.MedianSeconds(budget_seconds,
                                  [&](int64_t call) { return Enqueue(ready, call); });
}

}  // namespace opserve::bench
