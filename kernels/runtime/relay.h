// Consecutive launches of one kernel on a CPU, as one launch.
//
// PoCL's threads go to sleep between two launches, and waking them takes longer than many layers
// of a model do. In a relay each core runs one group, a runner, which stays awake and takes the
// groups of one launch after another (common/relay_cpu.cl). It finds their buffers by address, so
// these must be the host's own memory.
#pragma once

#include <span>
#include <vector>

#include "kernels/common/relay_params.h"
#include "kernels/runtime/device.h"

namespace opserve {

// It must stay where it is until the queue has finished.
class Relay {
 public:
  // Whether a launch with these buffers can be part of any relay.
  static bool Suits(const Launch& launch, std::span<const Buffer* const> buffers);

  Relay(std::shared_ptr<const Program> program, const Launch& first)
      : program_(std::move(program)), first_(&first) {}

  const std::shared_ptr<const Program>& program() const { return program_; }
  const Launch& first() const { return *first_; }

  void Add(const Launch& launch, std::span<const Buffer* const> buffers);

  // Ends the list. Gives the groups to launch, and the `params` that they all get.
  std::pair<int64_t, std::vector<std::byte>> Close(int64_t cores);

 private:
  std::shared_ptr<const Program> program_;
  const Launch* first_;
  std::vector<RelayLeg> legs_;
  std::vector<RelayCounter> counters_;
  RelayTable table_{};
};

}  // namespace opserve
