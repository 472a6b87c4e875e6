// gRPC's health service. It is not the library's own, whose threads would poll beside ours and
// delay calls after a quiet second.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "server/rpc/method.h"

namespace opserve {

// Thread-safe. It must outlive the server that has its methods.
class Health {
 public:
  // It answers for the server as a whole, and for `services`.
  explicit Health(std::set<std::string> services) : services_(std::move(services)) {}

  MethodTable Methods();

  // While it is false, the server is not serving.
  void SetWorking(bool working);

  // For good.
  void StopServing();
  bool serving();

 private:
  bool Knows(const std::string& name) const { return name.empty() || services_.contains(name); }
  // Tells the watchers if the status has changed, after releasing `lock`.
  void Update(std::unique_lock<std::mutex> lock);
  // Sends the status, and then waits for it to change.
  void Report(const std::shared_ptr<Call>& watcher);

  const std::set<std::string> services_;
  std::mutex mutex_;  // Guards all below.
  bool working_ = true;
  bool stopped_ = false;
  bool serving_ = true;
  std::vector<std::weak_ptr<Call>> watchers_;  // Those who have heard the present status.
};

}  // namespace opserve
