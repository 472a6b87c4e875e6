// Plain HTTP for those who watch the server: /metrics, /livez and /readyz.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

struct MHD_Daemon;

namespace opserve {

class Access;
class Health;
class Service;

// Thread-safe. It has threads of its own, so it answers while models load and under any load.
// All that it is given must outlive it.
class StatusServer {
 public:
  // `address` is HOST:PORT. The host [::] takes IPv4 too, and only that where there is no IPv6.
  static absl::StatusOr<std::unique_ptr<StatusServer>> Start(const std::string& address,
                                                             const Access& access, Health& health);
  ~StatusServer();

  // Until then it is live, but not ready.
  void SetStarted(const Service& service) { service_ = &service; }

  // From now on, health that is off is no reason to restart the process.
  void SetDraining() { draining_ = true; }

  // With the port that was bound.
  const std::string& address() const { return address_; }

 private:
  struct Page {
    int status;
    std::string text;
  };

  StatusServer(const Access& access, Health& health) : access_(access), health_(health) {}
  bool Listen(const std::string& host, const std::string& port, int family);
  Page Get(absl::string_view path) const;

  const Access& access_;
  Health& health_;
  std::atomic<const Service*> service_ = nullptr;
  std::atomic<bool> draining_ = false;
  std::string address_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace opserve
