#include "server/engine/run_batch.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/status_macros.h"

namespace opserve {
namespace {

// Up to this size, copying a tensor on the host costs less than a transfer command of its own.
constexpr int64_t kMaxStagedBytes = 32 << 10;

// How much of a batch is queued at once: some tens of milliseconds at most.
double SliceArithmetic(const Device& device) {
  const bool cpu = device.traits().shape == KernelShape::kCpu || device.zero_copy();
  return device.traits().compute_units * static_cast<double>(cpu ? 1 << 25 : 1 << 28);
}

// With fewer work-groups for each compute unit, a part of a launch would leave much of it idle.
constexpr int64_t kLeastGroupsPerUnit = 8;

// A batch this many times smaller than a slice is too brief to be worth a second wait.
constexpr double kBrief = 64;

// Holds every buffer of a batch until its queue has finished.
class BatchRun {
 public:
  BatchRun(Device& device, Queue& queue, const Executable& executable,
           std::span<const std::unique_ptr<Job>> jobs, const BatchOptions& options)
      : device_(device),
        queue_(queue),
        executable_(executable),
        graph_(*executable.graph),
        jobs_(jobs),
        options_(options),
        values_(graph_.values.size()),
        outputs_(jobs.size(), std::vector<Bytes>(graph_.outputs.size())) {}

  absl::Status Enqueue() {
    RETURN_IF_ERROR(Allocate());
    for (int i = 0; i < graph_.input_count; ++i) RETURN_IF_ERROR(Upload(i));
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      RETURN_IF_ERROR(AtNode(graph_.nodes[i], Launch(i)));
    }
    // A caller whose deadline has passed may be using its shared memory for something else.
    const auto shares_memory = [](const auto& job) { return !job->destinations.empty(); };
    if (graph_.arithmetic * static_cast<double>(jobs_.size()) > SliceArithmetic(device_) / kBrief &&
        std::ranges::any_of(jobs_, shares_memory)) {
      RETURN_IF_ERROR(Finish());
      RETURN_IF_ERROR(options_.pause({}));
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) RETURN_IF_ERROR(Download(i));
    return absl::OkStatus();
  }

  // Waits for all that is queued.
  absl::Status Finish() {
    ASSIGN_OR_RETURN(const QueueReport report, queue_.Finish());
    report_.launches += report.launches;
    report_.transfer_seconds += report.transfer_seconds;
    report_.compute_seconds += report.compute_seconds;
    return absl::OkStatus();
  }

  BatchResult TakeResult() {
    CopyToDestinations();
    if (options_.separate_results) {
      for (std::vector<Bytes>& outputs : outputs_) {
        for (Bytes& output : outputs) {
          output = Bytes::Own(std::vector(output.view().begin(), output.view().end()));
        }
      }
    }
    return {std::move(outputs_), report_};
  }

 private:
  // All that can run out of memory comes first: a batch that has begun to write to shared memory
  // may have overwritten its inputs, and could not be split and run again.
  absl::Status Allocate() {
    for (int i = 0; i < graph_.input_count; ++i) {
      if (!graph_.values[i].used) continue;
      ASSIGN_OR_RETURN(values_[i], InputBuffer(i));
    }
    const Schedule& schedule = executable_.schedule;
    for (const int64_t bytes : schedule.slot_bytes) {
      ASSIGN_OR_RETURN(slots_.emplace_back(), device_.Allocate(bytes));
    }
    for (const Graph::Node& node : graph_.nodes) {
      values_[node.output] = slots_[schedule.slot_of[node.output]];
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const int value = graph_.outputs[i].value;
      const auto by_host = [&](const auto& job) { return !ReadsDirectly(*job, i); };
      Buffer& host = results_.emplace_back();
      if (device_.zero_copy()) {
        host = values_[value];
      } else if (std::ranges::any_of(jobs_, by_host)) {
        ASSIGN_OR_RETURN(host, device_.AllocateHost(BatchBytes(value)));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Buffer> InputBuffer(int index) {
    const JobInput& first = jobs_[0]->input(index);
    if (first.resident) return first.resident->On(device_, queue_);
    if (InPlace(index)) return first.bytes;
    return device_.Allocate(BatchBytes(index));
  }

  // Whether kernels read an input where it arrived.
  bool InPlace(int index) const {
    const JobInput& first = jobs_[0]->input(index);
    if (first.resident) return true;
    if (!device_.zero_copy() || Copies(index) > 1 || !IsOn(device_, first.bytes)) return false;
    // An output must not be the caller's own memory, which can change before it has been sent.
    return !first.borrowed ||
           std::ranges::find(graph_.outputs, index, &Graph::Output::value) == graph_.outputs.end();
  }

  absl::Status Upload(int index) {
    const int64_t bytes = graph_.values[index].spec.bytes();
    if (!graph_.values[index].used || bytes == 0 || InPlace(index)) return absl::OkStatus();
    const Buffer& to = values_[index];
    if (device_.zero_copy()) {
      Join(index, to);
      return absl::OkStatus();
    }
    if (Copies(index) > 1 && bytes <= kMaxStagedBytes) {
      ASSIGN_OR_RETURN(const Buffer staging, device_.AllocateHost(BatchBytes(index)));
      staging_.push_back(staging);
      Join(index, staging);
      return queue_.Write(staging.host_view().first(BatchBytes(index)), to);
    }
    for (int64_t j = 0; j < Copies(index); ++j) {
      RETURN_IF_ERROR(queue_.Write(jobs_[j]->input(index).bytes.host_view(), to, j * bytes));
    }
    return absl::OkStatus();
  }

  void Join(int index, const Buffer& to) const {
    const int64_t bytes = graph_.values[index].spec.bytes();
    for (int64_t j = 0; j < Copies(index); ++j) {
      std::memcpy(to.host + j * bytes, jobs_[j]->input(index).bytes.host, bytes);
    }
  }

  absl::Status Launch(size_t index) {
    const Graph::Node& node = graph_.nodes[index];
    std::vector<Buffer> operands(InfoOf(node.operation).operands.size());
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] != Graph::kAbsent) operands[i] = values_[node.inputs[i]];
    }
    std::vector<Buffer> scratch;
    for (const int slot : executable_.schedule.stages[index].scratch_slots) {
      scratch.push_back(slots_[slot]);
    }
    const LoadedPlan& plan = executable_.plans[index];
    const Bindings bindings{operands, values_[node.output], scratch};
    const double arithmetic = node.arithmetic * static_cast<double>(Copies(node.output));
    const size_t launches = plan.plan.launches.size();
    for (size_t i = 0; i < launches; ++i) {
      RETURN_IF_ERROR(LaunchInParts(plan, bindings, i, arithmetic / static_cast<double>(launches)));
    }
    return absl::OkStatus();
  }

  absl::Status LaunchInParts(const LoadedPlan& plan, const Bindings& bindings, size_t launch,
                             double arithmetic) {
    const int64_t groups = plan.plan.launches[launch].groups;
    const double slice = SliceArithmetic(device_);
    const double parts = std::max(1.0, std::ceil(arithmetic / slice));
    const int64_t step =
        std::max(static_cast<int64_t>(std::ceil(static_cast<double>(groups) / parts)),
                 kLeastGroupsPerUnit * device_.traits().compute_units);
    for (int64_t first = 0; first < groups; first += step) {
      const int64_t count = std::min(step, groups - first);
      const double part = arithmetic * static_cast<double>(count) / static_cast<double>(groups);
      if (queued_arithmetic_ > 0 && queued_arithmetic_ + part > slice) RETURN_IF_ERROR(EndSlice());
      queued_arithmetic_ += part;
      RETURN_IF_ERROR(queue_.RunPart(plan, bindings, launch, first, count));
    }
    return absl::OkStatus();
  }

  absl::Status EndSlice() {
    queued_arithmetic_ = 0;
    RETURN_IF_ERROR(Finish());
    RETURN_IF_ERROR(options_.pause(Clock::now() - slice_began_));
    slice_began_ = Clock::now();
    return absl::OkStatus();
  }

  // Whether the device itself writes this output to the job's shared memory.
  bool ReadsDirectly(const Job& job, size_t output) const {
    return job.destination(output) != nullptr &&
           graph_.outputs[output].spec.bytes() > kMaxStagedBytes;
  }

  // Those outputs for shared memory that the device has left in `outputs_`.
  void CopyToDestinations() {
    for (size_t j = 0; j < jobs_.size(); ++j) {
      for (size_t i = 0; i < graph_.outputs.size(); ++i) {
        if (const Buffer* destination = jobs_[j]->destination(i)) {
          std::ranges::copy(std::exchange(outputs_[j][i], {}).view(), destination->host);
        }
      }
    }
  }

  absl::Status Download(size_t index) {
    const Graph::Output& output = graph_.outputs[index];
    const int64_t bytes = output.spec.bytes();
    if (bytes == 0) return absl::OkStatus();
    const Buffer& from = values_[output.value];
    const Buffer& host = results_[index];
    if (!device_.zero_copy() && host.host != nullptr) {
      RETURN_IF_ERROR(queue_.Read(from, 0, host.host_view().first(BatchBytes(output.value))));
    }
    for (int64_t j = 0; j < std::ssize(jobs_); ++j) {
      const int64_t offset = graph_.values[output.value].shared ? 0 : j * bytes;
      if (!jobs_[j]->given_up.ok()) continue;
      if (ReadsDirectly(*jobs_[j], index)) {
        RETURN_IF_ERROR(queue_.Read(from, offset, jobs_[j]->destination(index)->host_view()));
      } else {
        outputs_[j][index] = Bytes(host.host_view().subspan(offset, bytes), host.owner);
      }
    }
    return absl::OkStatus();
  }

  int64_t Copies(int value) const { return graph_.values[value].shared ? 1 : std::ssize(jobs_); }
  int64_t BatchBytes(int value) const { return graph_.values[value].spec.bytes() * Copies(value); }

  Device& device_;
  Queue& queue_;
  const Executable& executable_;
  const Graph& graph_;
  const std::span<const std::unique_ptr<Job>> jobs_;
  const BatchOptions& options_;

  Clock::time_point slice_began_ = Clock::now();
  double queued_arithmetic_ = 0;  // In this slice.
  QueueReport report_;

  std::vector<Buffer> values_;   // For each value, on the device.
  std::vector<Buffer> slots_;    // As in the schedule.
  std::vector<Buffer> staging_;  // Small inputs, joined on the host.
  std::vector<Buffer> results_;  // For each output, on the host.
  std::vector<std::vector<Bytes>> outputs_;
};

}  // namespace

absl::StatusOr<BatchResult> RunBatch(Device& device, Queue& queue, const Executable& executable,
                                     std::span<const std::unique_ptr<Job>> jobs,
                                     const BatchOptions& options) {
  BatchRun run(device, queue, executable, jobs, options);
  absl::Status status = run.Enqueue();
  status.Update(run.Finish());
  RETURN_IF_ERROR(status);
  executable.has_run = true;
  return run.TakeResult();
}

}  // namespace opserve
