// Commands for a device, run in order.
#pragma once

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "kernels/runtime/device.h"

namespace opserve {

// What the device did between two calls of Queue::Finish.
struct QueueReport {
  int64_t launches = 0;
  // By the device's own clock. Unless the queue is timed, all counts as computing, by the host's.
  double transfer_seconds = 0;
  double compute_seconds = 0;
};

// The buffers of one run of a plan. Each needs a `device` side, unless it is empty or absent.
struct Bindings {
  std::span<const Buffer> operands;
  std::span<const Buffer> outputs;
  std::span<const Buffer> scratch;  // At least as large as LaunchPlan::scratch_bytes says.
  Buffer faults = {};
};

// Runs of bytes of one length, evenly spaced in one allocation of the host.
struct HostRows {
  std::span<std::byte> first;
  int64_t count = 1;
  int64_t pitch = 0;
};

// For one thread at a time. Work on different queues of a device overlaps.
//
// Every command only joins the queue: its buffers, host memory and plan must stay alive until
// Finish has returned. Call Finish after a failed command too.
class Queue {
 public:
  static absl::StatusOr<std::unique_ptr<Queue>> Open(Device& device, bool timed = false);
  // So many timed queues, each for its own part of a CPU's cores. None if the driver cannot do
  // that.
  static std::vector<std::unique_ptr<Queue>> OpenOnParts(Device& device, int count);
  ~Queue();

  absl::Status Write(std::span<const std::byte> from, const Buffer& to, int64_t offset = 0);
  absl::Status Read(const Buffer& from, int64_t offset, std::span<std::byte> to);
  // The same in one command for several rows, which lie end to end on the device. `offset` is a
  // whole number of rows.
  absl::Status Write(const HostRows& from, const Buffer& to, int64_t offset);
  absl::Status Read(const Buffer& from, int64_t offset, const HostRows& to);
  absl::Status Run(const LoadedPlan& plan, const Bindings& bindings);

  // Queues part of one launch of `plan`: `count` work-groups from `first`.
  absl::Status RunPart(const LoadedPlan& plan, const Bindings& bindings, size_t launch,
                       int64_t first, int64_t count);

  // Whether the device still carries out a command. The queue must be idle.
  absl::Status Probe();

  // Waits for all commands.
  absl::StatusOr<QueueReport> Finish();

 private:
  struct State;
  static absl::StatusOr<std::unique_ptr<Queue>> OpenOn(Device& device, cl_device_id part,
                                                       bool timed);
  explicit Queue(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace opserve
