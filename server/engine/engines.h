// The server's devices, each with an engine of its own.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "server/engine/engine.h"

namespace opserve {

// Thread-safe. Jobs that wait for a device that fails move to another. It must outlive its jobs.
class Engines {
 public:
  static absl::StatusOr<std::unique_ptr<Engines>> Start(
      std::vector<std::unique_ptr<Device>> devices, const Limits& limits,
      const EngineOptions& options);

  // The working engine with the least load. For as long as the result lives, a job of that much
  // arithmetic counts towards it. UNAVAILABLE if none works.
  absl::StatusOr<std::shared_ptr<Engine>> Choose(double arithmetic);

  // Call it every `interval`, from one thread. Says which devices have failed or come back.
  std::vector<std::string> Watch(Clock::duration interval);

  bool Works(const Device& device) const;
  int64_t working_count() const;
  bool working() const { return working_count() > 0; }
  // Whether destroying this will not wait for a device.
  bool SafeToStop() const;

  // With those that have failed.
  std::vector<Engine*> all() const;
  std::vector<Device*> devices() const;
  std::string Names() const;

  // The sums over all devices.
  EngineCounts counts() const;
  DeviceCounts device_counts() const;

 private:
  struct Member {
    std::atomic<int64_t> load = 0;
    Engine::State reported = Engine::State::kWorking;
    std::unique_ptr<Engine> engine;
  };

  Engines() = default;
  void Move(Batch jobs);

  std::deque<Member> members_;
};

}  // namespace opserve
