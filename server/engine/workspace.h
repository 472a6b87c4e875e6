// The device memory of one run of a graph, and the launches that work in it.
#pragma once

#include <vector>

#include "server/engine/executable.h"

namespace opserve {

// Keep it until the queue has finished.
class Workspace {
 public:
  // `inputs` has a buffer for each input of the graph. It need not be filled yet.
  static absl::StatusOr<Workspace> Allocate(Device& device, const Executable& executable,
                                            std::vector<Buffer> inputs);

  // Queues every node, and then the reading of the fault flags. With `node_seconds`, it waits for
  // each node, and adds its time there.
  absl::Status Launch(Slicer& slicer, std::vector<double>* node_seconds = nullptr);

  // The buffer of an input or an output.
  const Buffer& operator[](ValueId value) const {
    return slots_[executable_->schedule.memory.slot_of[value]];
  }

  bool can_fault() const { return !flags_.empty(); }

  // Once the queue has finished: what is wrong with the data of one job, if anything. `named` is
  // that job's own graph, whose labels the error uses.
  absl::Status FaultOf(int64_t job, const Graph& named) const;

 private:
  // Of one node that can find fault with a job's data: an int for each job.
  struct Flags {
    size_t node;
    Buffer device;
    std::vector<int32_t> copy;  // Empty if the host can read the buffer itself.
  };

  explicit Workspace(const Executable& executable) : executable_(&executable) {}

  absl::Status LaunchNode(size_t index, const Buffer& faults, Slicer& slicer) const;

  const Executable* executable_;
  std::vector<Buffer> slots_;  // As in the memory plan.
  std::vector<Flags> flags_;
};

}  // namespace opserve
