#include "server/engine/run_batch.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "core/status_macros.h"
#include "server/engine/transfer_order.h"
#include "server/engine/workspace.h"

namespace opserve {
namespace {

// Up to this size, copying a tensor on the host costs less than a transfer command of its own.
constexpr int64_t kMaxStagedBytes = 32 << 10;

// Holds every buffer of a batch until its queue has finished.
class BatchRun {
 public:
  BatchRun(Device& device, Queue& queue, const Executable& executable,
           std::span<const std::unique_ptr<Job>> jobs, const BatchOptions& options)
      : device_(device),
        queue_(queue),
        executable_(executable),
        graph_(*executable.graph),
        memory_(executable.schedule.memory),
        order_(TransferOrder(jobs)),
        options_(options),
        slicer_(device, queue, options.pause),
        outputs_(jobs.size(), std::vector<Bytes>(graph_.outputs.size())) {
    for (const size_t j : order_) jobs_.push_back(jobs[j].get());
  }

  absl::Status Enqueue() {
    RETURN_IF_ERROR(Allocate());
    for (int i = 0; i < std::ssize(jobs_[0]->inputs); ++i) RETURN_IF_ERROR(Upload(i));
    RETURN_IF_ERROR(workspace_->Launch(slicer_, jobs_[0]->profile ? &node_seconds_ : nullptr));
    if (MustCheckBeforeDelivery() && AnyReadsDirectly()) {
      RETURN_IF_ERROR(slicer_.Checkpoint());
      FailFaultyJobs();
    }
    for (size_t i = 0; i < graph_.outputs.size(); ++i) RETURN_IF_ERROR(Download(i));
    return absl::OkStatus();
  }

  // Waits for all that is queued.
  absl::Status Finish(bool queued_all) {
    const bool checks = queued_all && MustCheckBeforeDelivery() && !AnyReadsDirectly();
    return checks ? slicer_.Checkpoint() : slicer_.Finish();
  }

  BatchResult TakeResult() {
    FailFaultyJobs();
    CopyToDestinations();
    if (options_.separate_results) {
      for (std::vector<Bytes>& outputs : outputs_) {
        for (Bytes& output : outputs) {
          output = Bytes::Own(std::vector(output.view().begin(), output.view().end()));
        }
      }
    }
    std::vector<std::vector<Bytes>> ordered(outputs_.size());
    for (size_t j = 0; j < order_.size(); ++j) ordered[order_[j]] = std::move(outputs_[j]);
    return {std::move(ordered), slicer_.report(), std::move(node_seconds_)};
  }

 private:
  // All allocations come first, since a job whose shared memory has been written cannot run again.
  absl::Status Allocate() {
    std::vector<Buffer> inputs(jobs_[0]->inputs.size());
    for (int i = 0; i < std::ssize(inputs); ++i) {
      if (!memory_.input_used[i]) continue;
      ASSIGN_OR_RETURN(inputs[i], InputBuffer(i));
    }
    if (executable_.constants) {
      inputs.insert(inputs.end(), executable_.constants->begin(), executable_.constants->end());
    }
    ASSIGN_OR_RETURN(workspace_, Workspace::Allocate(device_, executable_, std::move(inputs)));
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const int value = graph_.outputs[i].value;
      const auto by_host = [&](const auto& job) { return !ReadsDirectly(*job, i); };
      Buffer& host = results_.emplace_back();
      if ((*workspace_)[value].host != nullptr) {
        host = (*workspace_)[value];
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
    return executable_.remote ? device_.AllocateRemote(BatchBytes(index))
                              : device_.Allocate(BatchBytes(index));
  }

  // Whether kernels read an input where it arrived.
  bool InPlace(int index) const {
    const JobInput& first = jobs_[0]->input(index);
    if (first.resident) return true;
    if (!device_.zero_copy() || Copies(index) > 1 || !device_.Owns(first.bytes)) return false;
    // An output must not be the caller's own memory, which can change before it has been sent.
    return !first.borrowed || std::ranges::none_of(graph_.outputs, [&](const auto& output) {
      return memory_.slot_of[output.value] == index;
    });
  }

  absl::Status Upload(int index) {
    const int64_t bytes = graph_.values[index].spec.bytes();
    if (!memory_.input_used[index] || bytes == 0 || InPlace(index)) return absl::OkStatus();
    const Buffer& to = (*workspace_)[index];
    if (to.host == nullptr && Copies(index) > 1 && bytes <= kMaxStagedBytes) {
      ASSIGN_OR_RETURN(const Buffer staging, device_.AllocateHost(BatchBytes(index)));
      staging_.push_back(staging);
      Join(index, staging);
      return slicer_.Write(staging.host_view().first(BatchBytes(index)), to, 0);
    }
    if (MovesInRows(index)) {
      return MoveInRows(
          index, [&](const Job& job) { return &job.input(index).bytes; },
          [&](Queue& queue, const HostRows& rows, int64_t j) {
            return queue.Write(rows, to, j * bytes);
          });
    }
    for (int64_t j = 0; j < Copies(index); ++j) {
      RETURN_IF_ERROR(slicer_.Write(jobs_[j]->input(index).bytes.host_view(), to, j * bytes));
    }
    return absl::OkStatus();
  }

  bool MovesInRows(int value) const {
    return (*workspace_)[value].host == nullptr && Copies(value) > 1 &&
           slicer_.FitsOneSlice(BatchBytes(value));
  }

  // Calls move(queue, rows, first job) for all the places that place_of(job) gives.
  absl::Status MoveInRows(int value, const auto& place_of, const auto& move) {
    ASSIGN_OR_RETURN(Queue* const queue, slicer_.QueueForMoving(BatchBytes(value)));
    std::vector<const Buffer*> places;
    for (Job* job : jobs_) places.push_back(place_of(*job));
    for (int64_t j = 0, count = 0; j < std::ssize(places); j += count) {
      count = 1;
      if (places[j] == nullptr) continue;
      const HostRows rows = RowsAtStart(std::span(places).subspan(j));
      RETURN_IF_ERROR(move(*queue, rows, j));
      count = rows.count;
    }
    return absl::OkStatus();
  }

  void Join(int index, const Buffer& to) const {
    const int64_t bytes = graph_.values[index].spec.bytes();
    for (int64_t j = 0; j < Copies(index); ++j) {
      std::memcpy(to.host + j * bytes, jobs_[j]->input(index).bytes.host, bytes);
    }
  }

  void FailFaultyJobs() {
    if (!workspace_->can_fault()) return;
    for (int64_t j = 0; j < std::ssize(jobs_); ++j) {
      Job& job = *jobs_[j];
      if (!job.warm_up) job.given_up.Update(workspace_->FaultOf(j, job.plan->graph));
    }
  }

  // Whether the device itself writes this output to the job's shared memory.
  bool ReadsDirectly(const Job& job, size_t output) const {
    return job.destination(output) != nullptr &&
           graph_.output_spec(output).bytes() > kMaxStagedBytes;
  }

  bool AnyReadsDirectly(size_t output) const {
    return std::ranges::any_of(jobs_, [&](const Job* job) { return ReadsDirectly(*job, output); });
  }

  bool AnyReadsDirectly() const {
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      if (AnyReadsDirectly(i)) return true;
    }
    return false;
  }

  // A caller whose deadline has passed may be using its shared memory for something else. One whose
  // data is faulty must find it unchanged.
  bool MustCheckBeforeDelivery() const {
    const auto has_destination = [](const auto& job) { return !job->destinations.empty(); };
    return (!slicer_.brief() || workspace_->can_fault()) &&
           std::ranges::any_of(jobs_, has_destination);
  }

  // Those outputs for shared memory that the device has left in `outputs_`.
  void CopyToDestinations() {
    for (size_t j = 0; j < jobs_.size(); ++j) {
      for (size_t i = 0; i < graph_.outputs.size(); ++i) {
        if (const Buffer* destination = jobs_[j]->destination(i)) {
          if (!jobs_[j]->given_up.ok()) continue;
          std::ranges::copy(std::exchange(outputs_[j][i], {}).view(), destination->host);
        }
      }
    }
  }

  absl::Status Download(size_t index) {
    const Graph::Output& output = graph_.outputs[index];
    const int64_t bytes = graph_.output_spec(index).bytes();
    if (bytes == 0) return absl::OkStatus();
    const Buffer& from = (*workspace_)[output.value];
    const Buffer& host = results_[index];
    if (from.host == nullptr && host.host != nullptr) {
      RETURN_IF_ERROR(slicer_.Read(from, 0, host.host_view().first(BatchBytes(output.value))));
    }
    for (int64_t j = 0; j < std::ssize(jobs_); ++j) {
      const int64_t offset = Copies(output.value) == 1 ? 0 : j * bytes;
      if (!jobs_[j]->given_up.ok()) continue;
      if (!ReadsDirectly(*jobs_[j], index)) {
        outputs_[j][index] = Bytes(host.host_view().subspan(offset, bytes), host.owner);
      } else if (!MovesInRows(output.value)) {
        jobs_[j]->delivering = true;
        RETURN_IF_ERROR(slicer_.Read(from, offset, jobs_[j]->destination(index)->host_view(),
                                     &jobs_[j]->given_up));
      }
    }
    if (!MovesInRows(output.value) || !AnyReadsDirectly(index)) return absl::OkStatus();
    const auto destination = [&](const Job& job) {
      return job.given_up.ok() && ReadsDirectly(job, index) ? job.destination(index) : nullptr;
    };
    return MoveInRows(output.value, destination,
                      [&](Queue& queue, const HostRows& rows, int64_t j) {
                        for (Job* job : std::span(jobs_).subspan(j, rows.count))
                          job->delivering = true;
                        return queue.Read(from, j * bytes, rows);
                      });
  }

  int64_t Copies(int value) const { return graph_.values[value].copies(std::ssize(jobs_)); }
  int64_t BatchBytes(int value) const { return graph_.values[value].spec.bytes() * Copies(value); }

  Device& device_;
  Queue& queue_;
  const Executable& executable_;
  const Graph& graph_;
  const MemoryPlan& memory_;
  const std::vector<size_t> order_;  // Where the batch has each of `jobs_`.
  std::vector<Job*> jobs_;
  const BatchOptions& options_;
  Slicer slicer_;

  std::optional<Workspace> workspace_;
  std::vector<Buffer> staging_;  // Small inputs, joined on the host.
  std::vector<Buffer> results_;  // For each output, on the host.
  std::vector<std::vector<Bytes>> outputs_;
  std::vector<double> node_seconds_;
};

}  // namespace

absl::StatusOr<BatchResult> RunBatch(Device& device, Queue& queue, const Executable& executable,
                                     std::span<const std::unique_ptr<Job>> jobs,
                                     const BatchOptions& options) {
  BatchRun run(device, queue, executable, jobs, options);
  absl::Status status = run.Enqueue();
  status.Update(run.Finish(status.ok()));
  RETURN_IF_ERROR(status);
  executable.has_run = true;
  return run.TakeResult();
}

}  // namespace opserve
