// Decides when models come and go, as --model_control says.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "server/models/updater.h"

namespace opserve {

// Thread-safe. It makes one change at a time, on a thread of its own.
class Lifecycle {
 public:
  using Done = std::function<void(absl::Status)>;

  // All must outlive it.
  Lifecycle(const ModelOptions& options, const Limits& limits, Engines& engines,
            Repository& repository);

  // Returns once the first models are warm.
  absl::Status Start();

  // These need explicit control. `done` runs once, on any thread.
  void Load(const std::string& name, Done done);
  void Unload(const std::string& name, Done done);

  // Under explicit control, it looks only at the models that are loaded.
  void Rescan();

  // With the models that could be loaded.
  std::vector<ModelState> Index() const;

  // It takes no more changes, and says whether it is idle.
  bool Close();

 private:
  struct Change {
    std::function<absl::Status()> make;
    Done done;
  };

  void Add(Change change);
  void Work(const std::stop_token& stop);
  absl::Status LoadNow(const std::string& name);
  void Scan(Updater::Occasion occasion);

  const ModelOptions& options_;
  Repository& repository_;
  Updater updater_;
  // The fingerprints at the last poll, and why the folder could not be read then.
  std::map<std::string, std::string> polled_;
  absl::Status scan_error_;

  std::mutex mutex_;  // Guards changes_, busy_ and closed_.
  std::condition_variable_any added_;
  std::deque<Change> changes_;
  bool busy_ = false;
  bool closed_ = false;
  std::jthread thread_;
};

}  // namespace opserve
