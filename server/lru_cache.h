// A bounded map that forgets what was used least recently.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/container/node_hash_map.h"

namespace opserve {

// Thread-safe. An evicted value lives on for those who hold it.
template <class Key, class Value>
class LruCache {
 public:
  // `capacity` bounds the sum of the entries' costs.
  explicit LruCache(int64_t capacity) : capacity_(capacity) {}

  // Null if there is none.
  std::shared_ptr<const Value> Find(const Key& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    order_.splice(order_.end(), order_, found->second.place);
    return found->second.value;
  }

  // Returns the value that `key` has now, so that callers who missed together agree on one.
  std::shared_ptr<const Value> Insert(const Key& key, std::shared_ptr<const Value> value,
                                      int64_t cost = 1) {
    if (cost > capacity_) return value;
    const std::lock_guard lock(mutex_);
    const auto [entry, added] = entries_.try_emplace(key, Entry{value, cost, {}});
    if (!added) return entry->second.value;
    entry->second.place = order_.insert(order_.end(), &entry->first);
    for (cost_ += cost; cost_ > capacity_; order_.pop_front()) {
      const auto oldest = entries_.find(*order_.front());
      cost_ -= oldest->second.cost;
      entries_.erase(oldest);
    }
    return value;
  }

  int64_t size() const {
    const std::lock_guard lock(mutex_);
    return std::ssize(order_);
  }

 private:
  struct Entry {
    std::shared_ptr<const Value> value;
    int64_t cost;
    typename std::list<const Key*>::iterator place;
  };

  const int64_t capacity_;
  mutable std::mutex mutex_;  // Guards all below.
  absl::node_hash_map<Key, Entry> entries_;
  std::list<const Key*> order_;  // Oldest first.
  int64_t cost_ = 0;
};

}  // namespace opserve
