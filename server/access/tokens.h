// The bearer tokens that let callers in. Only their digests are compared.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "wire/credentials.h"

namespace opserve {

// Thread-safe.
class Tokens {
 public:
  struct Grant {
    std::string caller;  // Like "token 3".
    std::shared_ptr<std::atomic<bool>> withdrawn;
    bool may_control = false;  // Set by Access.
  };

  // Withdraws those that are not among the new ones.
  void Replace(const std::vector<wire::Token>& tokens);

  // Takes the value of the `authorization` metadata. Its time does not depend on which token
  // matches, or on how much of one.
  absl::StatusOr<Grant> Check(absl::string_view authorization) const;

 private:
  struct Entry {
    std::array<unsigned char, 32> digest;
    Grant grant;
  };
  std::shared_ptr<const std::vector<Entry>> entries() const;

  mutable std::mutex mutex_;  // Guards entries_.
  std::shared_ptr<const std::vector<Entry>> entries_ = std::make_shared<std::vector<Entry>>();
};

}  // namespace opserve
