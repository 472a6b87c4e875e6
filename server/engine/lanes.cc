#include "server/engine/lanes.h"

#include <algorithm>
#include <utility>

#include "core/status_macros.h"

namespace opserve {

absl::Status Lanes::Open(Device& device, int count, bool shares_cores) {
  std::vector<std::unique_ptr<Queue>> parts = Queue::OpenOnParts(device, shares_cores ? count : 0);
  for (int i = 0; i < count; ++i) {
    Lane& lane = all_.emplace_back();
    ASSIGN_OR_RETURN(lane.queue, Queue::Open(device, /*timed=*/true));
    if (device.has_remote_memory()) {
      ASSIGN_OR_RETURN(lane.untimed, Queue::Open(device));
    }
    if (i < std::ssize(parts)) lane.own_cores = std::move(parts[i]);
    free_.push_back(&lane);
  }
  return absl::OkStatus();
}

bool Lanes::any_exclusive() const {
  const size_t side_by_side = std::ranges::count_if(all_, [](const Lane& lane) {
    return !lane.running.empty() && !lane.running[0].empty() && lane.running[0][0]->side_by_side;
  });
  return side_by_side + free_.size() < all_.size();
}

Lane& Lanes::Take() {
  Lane& lane = *free_.back();
  free_.pop_back();
  return lane;
}

Batch Lanes::EndBatch(Lane& lane) {
  Batch ended = std::move(lane.running.back());
  lane.running.pop_back();
  lane.stalled = quiet_ = {};
  if (lane.running.empty()) free_.push_back(&lane);
  return ended;
}

Lanes::Stalls Lanes::Age(Clock::duration interval, Clock::duration patience) {
  quiet_ += interval;
  Stalls stalls;
  for (Lane& lane : all_) {
    if (lane.running.empty()) continue;
    lane.stalled += interval;
    if (lane.stalled <= patience) continue;
    stalls.hung = true;
    for (const Batch& batch : lane.running) {
      for (const std::unique_ptr<Job>& job : batch) {
        Job& stand_in = *stalls.abandoned.emplace_back(std::make_unique<Job>());
        stand_in.done = std::exchange(job->done, nullptr);
        stand_in.cancelled = std::move(job->cancelled);
      }
    }
  }
  return stalls;
}

}  // namespace opserve
