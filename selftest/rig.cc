#include "selftest/rig.h"

#include <algorithm>
#include <cstring>

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/runtime/group_limits.h"

namespace opserve::testing {
namespace {

constexpr int64_t kGuardBytes = 4096;  // A multiple of every device's alignment of sub-buffers.

// The guarded buffers of some trips. They travel to the device and back as one block.
class GuardedBlock {
 public:
  // Both give the number of the new buffer.
  size_t AddInput(const char* name, std::span<const Bytes> parts, std::byte guard) {
    int64_t size = 0;
    for (const Bytes& part : parts) size += static_cast<int64_t>(part.size());
    const size_t number = Add(name, size, guard, /*writable=*/false);
    auto to = image_.begin() + entries_.back().offset;
    for (const Bytes& part : parts) to = std::copy_n(part.data(), part.size(), to);
    return number;
  }
  size_t AddOutput(const char* name, int64_t size, std::byte fill) {
    return Add(name, size, fill, /*writable=*/true);
  }

  absl::Status Upload(Device& device, Queue& queue) {
    ASSIGN_OR_RETURN(whole_, device.Allocate(std::ssize(image_)));
    for (Entry& entry : entries_) {
      ASSIGN_OR_RETURN(entry.buffer, PartOf(whole_, entry.offset, entry.size));
    }
    return queue.Write(image_, whole_);
  }

  const Buffer& operator[](size_t number) const { return entries_[number].buffer; }

  // Waits for the queue, and checks that only outputs have changed.
  absl::Status Download(Queue& queue, absl::Status queued) {
    std::vector<std::byte> now(image_.size());
    if (queued.ok()) queued = queue.Read(whole_, 0, now);
    queued.Update(queue.Finish().status());
    RETURN_IF_ERROR(queued);
    for (const Entry& entry : entries_) {
      if (entry.writable) std::copy_n(&now[entry.offset], entry.size, &image_[entry.offset]);
    }
    if (std::memcmp(now.data(), image_.data(), now.size()) == 0) return absl::OkStatus();
    const int64_t at = std::ranges::mismatch(now, image_).in1 - now.begin();
    const Entry& entry = *std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& one) {
      return one.offset - kGuardBytes <= at;
    });
    return absl::DataLossError(absl::StrCat("a kernel wrote byte ", at - entry.offset, " of ",
                                            entry.name, ", which has ", entry.size, " bytes"));
  }

  Bytes Contents(size_t number) const {
    const auto first = image_.begin() + entries_[number].offset;
    return Bytes::Own(std::vector(first, first + entries_[number].size));
  }

 private:
  struct Entry {
    const char* name;
    int64_t offset;
    int64_t size;
    bool writable;
    Buffer buffer = {};
  };

  size_t Add(const char* name, int64_t size, std::byte fill, bool writable) {
    entries_.push_back({name, std::ssize(image_) + kGuardBytes, size, writable});
    image_.resize(image_.size() + RoundUp(size, kGuardBytes) + 2 * kGuardBytes, fill);
    return entries_.size() - 1;
  }

  std::vector<std::byte> image_;
  Buffer whole_;
  std::vector<Entry> entries_;
};

// A trip's plan, and the numbers of its buffers.
struct Placed {
  LoadedPlan plan;
  std::vector<size_t> tables = {};
  std::vector<size_t> operands = {};
  std::vector<size_t> scratch = {};
  std::vector<size_t> outputs = {};
  size_t faults = 0;
};

void Place(const Invocation& call, const reference::Inputs& inputs, const Trip& trip,
           GuardedBlock& block, Placed& placed) {
  for (const std::vector<std::byte>& table : placed.plan.plan.tables) {
    placed.tables.push_back(block.AddInput("a table", {{Bytes(table, nullptr)}}, trip.stale));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::vector<Bytes> parts;
    if (inputs[i] && (i == call.operands.size() || call.per_job[i])) {
      for (const reference::Inputs& job : trip.jobs) parts.push_back(job[i]->bytes);
    } else if (inputs[i]) {
      parts.push_back(inputs[i]->bytes);
    }
    placed.operands.push_back(block.AddInput("a read-only operand", parts, trip.stale));
  }
  for (const int64_t size : placed.plan.plan.scratch_bytes) {
    placed.scratch.push_back(block.AddOutput("scratch", size, trip.stale));
  }
  for (const TensorSpec& y : call.outputs) {
    placed.outputs.push_back(block.AddOutput("y", y.bytes() * call.jobs, trip.garbage));
  }
  placed.faults = block.AddOutput("the flags", 4 * std::ssize(trip.jobs), std::byte{0});
}

absl::Status Enqueue(Placed& placed, int parts, const GuardedBlock& block, Queue& queue) {
  const auto buffers = [&](const std::vector<size_t>& numbers) {
    std::vector<Buffer> found;
    for (const size_t number : numbers) found.push_back(block[number]);
    return found;
  };
  placed.plan.tables = buffers(placed.tables);
  const std::vector<Buffer> operands = buffers(placed.operands);
  const std::vector<Buffer> scratch = buffers(placed.scratch);
  const std::vector<Buffer> outputs = buffers(placed.outputs);
  const Bindings bindings{operands, outputs, scratch, block[placed.faults]};
  for (size_t launch = 0; launch < placed.plan.plan.launches.size(); ++launch) {
    const int64_t groups = placed.plan.plan.launches[launch].groups;
    // Last part first: no group may rely on another of its launch.
    for (int part = parts - 1; part >= 0; --part) {
      const int64_t first = groups * part / parts;
      const int64_t count = groups * (part + 1) / parts - first;
      if (count > 0) RETURN_IF_ERROR(queue.RunPart(placed.plan, bindings, launch, first, count));
    }
  }
  return absl::OkStatus();
}

}  // namespace

Operands OperandsOf(const reference::Inputs& inputs) {
  Operands operands;
  for (const std::optional<Tensor>& input : inputs) {
    operands.push_back(input ? std::optional(input->spec) : std::nullopt);
  }
  return operands;
}

absl::StatusOr<Invocation> InvocationOf(const Case& drawn) {
  Operands operands = OperandsOf(drawn.inputs);
  if (drawn.epilogue) operands.pop_back();
  ASSIGN_OR_RETURN(Invocation call, Invoke(*MakeOp(drawn.operation), std::move(operands)));
  for (const size_t operand : drawn.common) call.per_job[operand] = false;
  call.epilogue = drawn.epilogue;
  return call;
}

absl::StatusOr<std::vector<std::vector<Tensor>>> Rig::Run(const Case& drawn,
                                                          std::span<const Trip> trips) {
  ASSIGN_OR_RETURN(const Invocation call, InvocationOf(drawn));
  ASSIGN_OR_RETURN(const auto outcomes, Run(*MakeOp(drawn.operation), call, drawn.inputs, trips));
  std::vector<std::vector<Tensor>> results(trips.size());
  for (size_t i = 0; i < trips.size(); ++i) {
    for (const Outcome& job : outcomes[i]) {
      results[i].push_back({call.y(), job.faulted ? Bytes{} : job.outputs[0]});
    }
  }
  return results;
}

absl::StatusOr<std::vector<std::vector<Outcome>>> Rig::Run(const Op& op, Invocation call,
                                                           const reference::Inputs& inputs,
                                                           std::span<const Trip> trips) {
  if (!queue_) {
    ASSIGN_OR_RETURN(queue_, Queue::Open(device_));
  }
  const auto plan_and_load = [&]() -> absl::StatusOr<LoadedPlan> {
    ASSIGN_OR_RETURN(LaunchPlan plan, Plan(op, call, traits_));
    return device_.Load(std::move(plan));
  };
  GuardedBlock block;
  std::vector<Placed> placed;
  for (const Trip& trip : trips) {
    call.jobs = std::ssize(trip.jobs);
    ASSIGN_OR_RETURN(LoadedPlan plan, InGroupsThatFit(plan_and_load));
    Place(call, inputs, trip, block, placed.emplace_back(Placed{std::move(plan)}));
  }
  absl::Status queued = block.Upload(device_, *queue_);
  for (size_t i = 0; i < trips.size() && queued.ok(); ++i) {
    queued = Enqueue(placed[i], trips[i].parts, block, *queue_);
  }
  RETURN_IF_ERROR(block.Download(*queue_, queued));

  std::vector<std::vector<Outcome>> outcomes(trips.size());
  for (size_t i = 0; i < trips.size(); ++i) {
    const int64_t jobs = std::ssize(trips[i].jobs);
    const Tensor faults{{DType::kS32, {jobs}}, block.Contents(placed[i].faults)};
    for (int64_t job = 0; job < jobs; ++job) {
      outcomes[i].push_back({{}, ToDouble(faults.At(job)) != 0});
    }
    for (size_t y = 0; y < call.outputs.size(); ++y) {
      const Bytes all = block.Contents(op.IsView() ? placed[i].operands[0] : placed[i].outputs[y]);
      const int64_t size = call.outputs[y].bytes();
      for (int64_t job = 0; job < jobs; ++job) {
        outcomes[i][job].outputs.push_back(all.Slice(job * size, size));
      }
    }
  }
  return outcomes;
}

absl::StatusOr<Tensor> Rig::RunAlone(const Case& drawn, int parts) {
  const Trip trip{{drawn.inputs}, parts};
  ASSIGN_OR_RETURN(const auto results, Run(drawn, {&trip, 1}));
  return results[0][0];
}

}  // namespace opserve::testing
