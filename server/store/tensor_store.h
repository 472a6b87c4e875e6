// Tensors that callers have asked the server to keep, by the id of their content.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/engine/resident_tensor.h"
#include "server/limits.h"

namespace opserve {

// Thread-safe. It is only a cache: it makes room by evicting the least recently used tensors, but
// never one that someone still holds.
class TensorStore {
 public:
  using Handle = std::shared_ptr<const ResidentTensor>;

  struct Counts {
    int64_t tensors = 0;
    int64_t bytes = 0;
  };

  explicit TensorStore(const Limits& limits) : limits_(limits) {}

  // Null if there is none.
  Handle Find(const std::string& id);

  // Gives the tensor that is stored under `id` now, which may be an earlier one. Fails, and evicts
  // nothing, if there can be no room.
  absl::StatusOr<Handle> Put(const std::string& id, Handle tensor);

  Counts counts() const;

 private:
  struct Entry {
    std::string id;
    Handle tensor;
  };

  Handle Touch(const std::string& id);
  bool MakeRoom(int64_t bytes);

  const Limits limits_;
  mutable std::mutex mutex_;  // Guards all below.
  std::list<Entry> entries_;  // Least recently used first.
  absl::flat_hash_map<std::string, std::list<Entry>::iterator> by_id_;
  int64_t bytes_ = 0;
};

}  // namespace opserve
