// A limited amount that callers hold parts of.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/container/flat_hash_map.h"

namespace opserve {

// Not thread-safe. Seven eighths go to whoever comes. The rest is only for callers that hold less
// than an equal part, so one that floods cannot shut out the others.
class Shares {
 public:
  explicit Shares(int64_t limit) : limit_(limit) {}

  // What one caller can have of `limit`.
  static int64_t OpenPart(int64_t limit) { return limit - limit / 8; }

  bool Allows(size_t caller, int64_t amount) const;
  // For one more of something that is held for long: the last eighth gives one to each caller.
  bool AllowsLasting(size_t caller) const;
  void Take(size_t caller, int64_t amount);
  void Release(size_t caller, int64_t amount) { Take(caller, -amount); }

  int64_t held(size_t caller) const;
  int64_t total() const { return total_; }

 private:
  const int64_t limit_;
  int64_t total_ = 0;
  absl::flat_hash_map<size_t, int64_t> held_;  // Only of callers that hold something.
};

}  // namespace opserve
