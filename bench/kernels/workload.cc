#include "bench/kernels/workload.h"

#include "core/status_macros.h"
#include "kernels/tuning/timing.h"
#include "tests/reference/check.h"
#include "tests/reference/random.h"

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

absl::StatusOr<const Workload::Data*> Workload::DataFor(const TensorSpec& x, int64_t copies) {
  Data& data = data_[x.dtype];
  if (std::ssize(data.host.view()) < x.bytes()) {
    data.host = reference::RandomTensor({x.dtype, {x.elements()}}, /*seed=*/1).bytes;
  }
  if (std::ssize(data.copies) == copies && data.copies[0].size == x.bytes()) return &data;
  data.copies.clear();
  while (std::ssize(data.copies) < copies) {
    ASSIGN_OR_RETURN(data.copies.emplace_back(), device_.Allocate(x.bytes()));
    RETURN_IF_ERROR(queue_.Write(data.host.view().first(x.bytes()), data.copies.back()));
  }
  return &data;
}

absl::Status Workload::Check(const Case& c, std::vector<std::optional<Tensor>> inputs,
                             const TensorSpec& y, const Buffer& output) {
  ASSIGN_OR_RETURN(const Buffer host, device_.AllocateHost(y.bytes()));
  RETURN_IF_ERROR(queue_.Read(output, 0, host.host_view()));
  RETURN_IF_ERROR(queue_.Finish().status());
  // A sample, of fewer elements where each takes many terms.
  const double terms = ArithmeticOf(c.operation, c.operands, y) / static_cast<double>(y.elements());
  const auto sample = static_cast<int64_t>(std::clamp(4e6 / terms, 2.0, 4096.0));
  return reference::CheckResult(c.operation, inputs, {y, {host.host_view(), host.owner}},
                                {.max_elements = sample});
}

absl::StatusOr<double> Workload::Time(const Case& c, bool check, double budget_seconds) {
  const TensorSpec& x = *c.operands[0];
  ASSIGN_OR_RETURN(const TensorSpec y, OutputOf(c.operation, c.operands));
  ASSIGN_OR_RETURN(const LoadedPlan plan, Load(c));
  const int64_t copies = std::min<int64_t>(kRotatedBytes / (x.bytes() + y.bytes()) + 1, 256);
  ASSIGN_OR_RETURN(const Data* const data, DataFor(x, copies));

  std::vector<std::optional<Tensor>> inputs{Tensor{x, data->host.Slice(0, x.bytes())}};
  std::vector<Buffer> operands(c.operands.size());
  for (size_t i = 1; i < c.operands.size(); ++i) {
    const bool bias = c.operands[i]->dtype == DType::kS32;
    inputs.emplace_back(reference::RandomTensor(
        *c.operands[i], i,
        bias ? reference::RandomValues{-1000, 1000} : reference::RandomValues{}));
    ASSIGN_OR_RETURN(operands[i], device_.Allocate(c.operands[i]->bytes()));
    RETURN_IF_ERROR(queue_.Write(inputs[i]->bytes.view(), operands[i]));
  }
  std::vector<Buffer> outputs;
  std::vector<Buffer> scratch;
  for (int64_t i = 0; i < copies; ++i) {
    ASSIGN_OR_RETURN(outputs.emplace_back(), device_.Allocate(y.bytes()));
  }
  for (const int64_t bytes : plan.plan.scratch_bytes) {
    ASSIGN_OR_RETURN(scratch.emplace_back(), device_.Allocate(bytes));
  }
  const auto run = [&](int64_t call) {
    operands[0] = data->copies[call % copies];
    return queue_.Run(plan, {operands, outputs[call % copies], scratch});
  };
  for (int64_t call = 0; call < copies; ++call) RETURN_IF_ERROR(run(call));
  if (check) RETURN_IF_ERROR(Check(c, inputs, y, outputs[0]));
  return MedianSeconds(queue_, budget_seconds, run);
}

}  // namespace opserve::bench
