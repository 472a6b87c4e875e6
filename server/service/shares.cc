#include "server/service/shares.h"

namespace opserve {

bool Shares::Allows(size_t caller, int64_t amount) const {
  const int64_t open = OpenPart(limit_);
  if (amount <= open - total_) return true;
  if (amount > limit_ - total_) return false;
  const int64_t own = held(caller);
  return own == 0 || own + amount <= open / std::ssize(held_);
}

bool Shares::AllowsLasting(size_t caller) const {
  return total_ < OpenPart(limit_) || (total_ < limit_ && held(caller) == 0);
}

void Shares::Take(size_t caller, int64_t amount) {
  total_ += amount;
  const auto entry = held_.try_emplace(caller).first;
  entry->second += amount;
  if (entry->second == 0) held_.erase(entry);
}

int64_t Shares::held(size_t caller) const {
  const auto found = held_.find(caller);
  return found == held_.end() ? 0 : found->second;
}

}  // namespace opserve
