#include "selftest/checks.h"

#include <algorithm>
#include <cmath>

#include "core/status_macros.h"
#include "opserve/attributes.h"
#include "opserve/errors.h"

namespace opserve::testing {
namespace {

// The tensor as a device without subnormal f32 numbers may see it.
Tensor Flushed(const Tensor& tensor) {
  if (tensor.spec.dtype != DType::kF32 && tensor.spec.dtype != DType::kBF16) return tensor;
  std::vector<std::byte> bytes(tensor.bytes.view().begin(), tensor.bytes.view().end());
  const int size = SizeOf(tensor.spec.dtype);
  for (int64_t i = 0; i < tensor.spec.elements(); ++i) {
    if (std::abs(ToDouble(tensor.At(i))) < 0x1p-126)
      std::fill_n(&bytes[i * size], size, std::byte{});
  }
  return {tensor.spec, Bytes::Own(std::move(bytes))};
}

// `y` must have the bytes of the operator by itself and then the epilogue's own operator.
absl::Status CheckEpilogue(Rig& rig, Case drawn, const Tensor& y) {
  const Epilogue epilogue = std::exchange(drawn.epilogue, {});
  const Tensor other = *drawn.inputs.back();
  drawn.inputs.pop_back();
  ASSIGN_OR_RETURN(const Tensor first, rig.RunAlone(drawn));
  ASSIGN_OR_RETURN(const OperatorInfo* const info,
                   FindOperator(epilogue.kind == Epilogue::Kind::kAdd ? "add" : "mul"));
  Operation second = info->defaults;
  RETURN_IF_ERROR(SetAttribute(second, "activation", Name(epilogue.activation)));
  ASSIGN_OR_RETURN(const Tensor expected, rig.RunAlone({second, {first, other}}));
  return CheckIdentical(y, expected);
}

absl::Status CheckJob(const Tensor& y, const Tensor& alone, size_t job, size_t jobs) {
  const absl::Status same = CheckIdentical(y, alone);
  return same.ok() ? same : WithContext(absl::StrCat("job ", job + 1, " of ", jobs), same);
}

// The case's own inputs, and then others like them.
std::vector<reference::Inputs> DrawJobs(const Case& drawn, Draw& draw, int count) {
  std::vector<reference::Inputs> jobs(count, drawn.inputs);
  for (reference::Inputs& job : std::span(jobs).subspan(1)) {
    for (size_t i = 0; i < job.size(); ++i) {
      if (drawn.PerJob(i))
        job[i] = draw.Values(job[i]->spec, i == 0 ? drawn.x_values : drawn.other_values);
    }
  }
  return jobs;
}

}  // namespace

absl::Status CheckIdentical(const Tensor& actual, const Tensor& expected) {
  if (actual == expected) return absl::OkStatus();
  if (actual.spec != expected.spec) {
    return absl::DataLossError(ToString(actual.spec) + " is not " + ToString(expected.spec));
  }
  if (actual.bytes.size() != expected.bytes.size())
    return absl::DataLossError("only one of the two has its fault flag set");
  const std::span<const std::byte> bytes = actual.bytes.view();
  const std::span<const std::byte> wanted = expected.bytes.view();
  const int64_t index =
      (std::ranges::mismatch(bytes, wanted).in1 - bytes.begin()) / SizeOf(actual.spec.dtype);
  return absl::DataLossError(absl::StrCat("element ", index, " has the bits of ",
                                          ToString(actual.At(index)), ", not of ",
                                          ToString(expected.At(index))));
}

absl::Status CheckAccurate(Rig& rig, Case drawn, Draw& draw, int64_t elements) {
  const bool flushes = !rig.traits().subnormals;
  for (std::optional<Tensor>& input : drawn.inputs) {
    if (input && flushes) input = Flushed(*input);
  }
  ASSIGN_OR_RETURN(const Tensor y, rig.RunAlone(drawn));
  if (drawn.epilogue) return CheckEpilogue(rig, std::move(drawn), y);
  return reference::CheckResult(drawn.operation, drawn.inputs, y, {elements, draw.Bits(), flushes});
}

absl::Status CheckBatches(Rig& rig, const Case& drawn, Draw& draw, std::span<const int> sizes) {
  const std::vector<reference::Inputs> jobs = DrawJobs(drawn, draw, std::ranges::max(sizes));
  std::vector<Trip> trips;
  for (const reference::Inputs& job : jobs) trips.push_back({{job}});
  for (const int size : sizes) trips.push_back({{jobs.begin(), jobs.begin() + size}});
  ASSIGN_OR_RETURN(const auto results, rig.Run(drawn, trips));
  for (const std::vector<Tensor>& batch : std::span(results).subspan(jobs.size())) {
    for (size_t job = 0; job < batch.size(); ++job) {
      RETURN_IF_ERROR(CheckJob(batch[job], results[job][0], job, batch.size()));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckIsolated(Rig& rig, const Case& drawn, std::span<const int> sizes) {
  // NaN shows even when it is multiplied by zero. Huge numbers show where NaN would be dropped.
  const auto filled = [&](std::byte poison) {
    reference::Inputs job = drawn.inputs;
    for (size_t i = 0; i < job.size(); ++i) {
      if (drawn.PerJob(i)) job[i]->bytes = Bytes::Own(std::vector(job[i]->bytes.size(), poison));
    }
    return job;
  };
  const std::array poisons{std::byte{0xff}, std::byte{0x7b}};
  const std::array neighbours{filled(poisons[0]), filled(poisons[1])};
  // Every second job is the case's own, in the even places and then in the odd ones.
  std::vector<Trip> trips{Trip{{drawn.inputs}}};
  for (const int size : sizes) {
    for (const int first : {0, 1}) {
      const size_t which = (size + first) % 2;
      Trip& trip = trips.emplace_back(
          Trip{std::vector(size, neighbours[which]), 1, poisons[which], poisons[which]});
      for (int job = first; job < size; job += 2) trip.jobs[job] = drawn.inputs;
    }
  }
  ASSIGN_OR_RETURN(const auto results, rig.Run(drawn, trips));
  for (size_t trip = 1; trip < trips.size(); ++trip) {
    for (size_t job = (trip - 1) % 2; job < results[trip].size(); job += 2) {
      RETURN_IF_ERROR(WithContext(
          "among poison", CheckJob(results[trip][job], results[0][0], job, results[trip].size())));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckFaults(Rig& rig, const Case& drawn, Draw& draw) {
  ASSIGN_OR_RETURN(const Invocation call, InvocationOf(drawn));
  if (MakeOp(drawn.operation)->fault().empty() || call.y().elements() == 0) return absl::OkStatus();
  if (!drawn.fault) return absl::FailedPreconditionError("the case has no faulty input");
  constexpr int kJobs = 3;
  const size_t input = drawn.fault->input;
  const std::vector<reference::Inputs> jobs = DrawJobs(drawn, draw, kJobs);
  std::vector<Trip> alone, batches;
  for (int job = 0; job < kJobs; ++job) {
    alone.push_back({{jobs[job]}});
    batches.emplace_back(Trip{jobs}).jobs[job][input] = drawn.fault->tensor;
  }
  Case faulty = drawn;  // An input that is common to the batch comes from the case.
  faulty.inputs[input] = drawn.fault->tensor;
  ASSIGN_OR_RETURN(const auto expected, rig.Run(drawn, alone));
  ASSIGN_OR_RETURN(const auto results, rig.Run(faulty, batches));
  const Tensor flagged{call.y(), Bytes{}};
  for (int bad = 0; bad < kJobs; ++bad) {
    if (expected[bad][0] == flagged) return absl::DataLossError("valid data set a fault flag");
    for (int job = 0; job < kJobs; ++job) {
      const bool fails = job == bad || !drawn.PerJob(input);
      RETURN_IF_ERROR(
          WithContext(absl::StrCat("with a fault in job ", bad + 1),
                      CheckJob(results[bad][job], fails ? flagged : expected[job][0], job, kJobs)));
    }
  }
  return absl::OkStatus();
}

}  // namespace opserve::testing
