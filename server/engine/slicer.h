// Queues a batch's commands in slices of about 20 ms, so that smaller batches can run in between.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "kernels/runtime/queue.h"

namespace opserve {

// The seconds that one launch is expected to take. It starts as a guess, and follows what the
// device measures, since the cost of an element differs a hundredfold between shapes.
using LaunchTime = std::atomic<double>;

// About what a slow kernel would take for so many multiply-adds and elements read or written.
double PessimisticSeconds(const Device& device, double arithmetic, double elements);

// For one batch. Its commands' buffers must stay alive until Finish has returned.
class Slicer {
 public:
  // Called between two slices, while the queue is idle, with the time that the last one took. An
  // error ends the batch.
  using Pause = std::function<absl::Status(std::chrono::steady_clock::duration)>;

  Slicer(const Device& device, Queue& queue, const Pause& pause);

  absl::Status Launch(const LoadedPlan& plan, const Bindings& bindings, size_t launch,
                      LaunchTime& time);
  absl::Status Write(std::span<const std::byte> from, const Buffer& to, int64_t offset);
  // It stops early once a pause has turned `given_up` into an error.
  absl::Status Read(const Buffer& from, int64_t offset, std::span<std::byte> to,
                    const absl::Status* given_up = nullptr);

  // Makes room for so many bytes, which fit one slice. Moving them on the queue makes no pause.
  absl::StatusOr<Queue*> QueueForMoving(int64_t bytes);
  bool FitsOneSlice(int64_t bytes) const { return bytes <= BytesPerSlice(); }

  // Whether all launches so far take too little time to be worth a second wait.
  bool brief() const;

  // Waits for all that is queued, and makes a pause of no length, in which no other batch runs.
  absl::Status Checkpoint();

  // Ends the slice here, so that the report covers all that is queued.
  absl::Status EndSlice();

  // Only waits.
  absl::Status Finish();

  const QueueReport& report() const { return report_; }

 private:
  int64_t BytesPerSlice() const;
  // Ends the slice unless `seconds` more fit into it.
  absl::Status MakeRoom(double seconds);
  // Calls move(first, count) for each part of a transfer.
  template <class Move>
  absl::Status InParts(size_t bytes, const Move& move);

  const Device& device_;
  Queue& queue_;
  const Pause& pause_;
  std::chrono::steady_clock::time_point slice_began_ = std::chrono::steady_clock::now();
  double slice_seconds_ = 0;                            // Expected of all that is queued.
  double compute_seconds_ = 0;                          // Expected of its launches.
  double batch_seconds_ = 0;                            // Expected of the launches of all slices.
  std::vector<std::pair<LaunchTime*, double>> queued_;  // With the time that each had then.
  QueueReport report_;
};

}  // namespace opserve
