// Bounds the requests that the server holds, from before they are read until they are answered.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "server/limits.h"
#include "server/service/shares.h"

namespace opserve {

// Thread-safe. It must outlive its tickets.
class Admission {
 public:
  // One request's place, and the bytes charged to it. For one thread at a time.
  class Ticket {
   public:
    Ticket(Admission& admission, size_t caller) : admission_(admission), caller_(caller) {}
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    // Call it before allocating `bytes` more.
    absl::Status Charge(int64_t bytes);
    // For bytes that were charged, and have been freed.
    void Refund(int64_t bytes);
    int64_t bytes() const { return bytes_; }

   private:
    Admission& admission_;
    const size_t caller_;
    int64_t bytes_ = 0;
  };

  struct Counts {
    int64_t admitted = 0;  // Since the start.
    int64_t refused = 0;   // For a full queue.
    int64_t requests = 0;  // Held now.
    int64_t bytes = 0;
  };

  explicit Admission(const Limits& limits)
      : limits_(limits), requests_(limits.max_queued_requests), bytes_(limits.max_queued_bytes) {}

  // Near a limit, the callers that hold the most are refused first.
  absl::StatusOr<std::shared_ptr<Ticket>> Admit(const std::string& caller_id);

  // From now on Admit gives UNAVAILABLE.
  void Close();

  // Whether the last ticket went within `timeout`.
  bool WaitUntilEmpty(std::chrono::nanoseconds timeout);

  Counts counts() const;

 private:
  absl::Status Refuse(Limit limit);

  const Limits limits_;
  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable emptied_;
  Shares requests_;
  Shares bytes_;
  int64_t admitted_ = 0;
  int64_t refused_ = 0;
  bool closed_ = false;
};

using Ticket = Admission::Ticket;

}  // namespace opserve
