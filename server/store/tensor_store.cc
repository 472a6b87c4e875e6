#include "server/store/tensor_store.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kernels/runtime/buffer_pool.h"

namespace opserve {
namespace {

// Even an empty tensor takes memory, so that the limit bounds their number too.
int64_t ChargeOf(const ResidentTensor& tensor) {
  constexpr int64_t kLeast = 1024;
  constexpr int64_t kBytesPerPair = sizeof(float) + sizeof(int64_t);
  const TensorSpec& spec = tensor.spec();
  return std::max(kLeast,
                  SizeClass(spec.bytes()) + kBytesPerPair * std::ssize(spec.quantization.scale));
}

}  // namespace

TensorStore::Handle TensorStore::Find(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return Touch(id);
}

absl::StatusOr<TensorStore::Handle> TensorStore::Put(const std::string& id, Handle tensor) {
  const int64_t bytes = ChargeOf(*tensor);
  if (bytes > limits_.max_stored_bytes) {
    return OverLimit(absl::StrCat("storing the tensor takes ", bytes, " bytes"), limits_,
                     &Limits::max_stored_bytes);
  }
  const std::lock_guard lock(mutex_);
  if (Handle earlier = Touch(id)) return earlier;
  if (!MakeRoom(bytes)) {
    return Busy("the store is full of tensors in use", limits_, &Limits::max_stored_bytes);
  }
  by_id_[id] = entries_.insert(entries_.end(), {id, tensor});
  bytes_ += bytes;
  return tensor;
}

TensorStore::Counts TensorStore::counts() const {
  const std::lock_guard lock(mutex_);
  return {std::ssize(entries_), bytes_};
}

TensorStore::Handle TensorStore::Touch(const std::string& id) {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return nullptr;
  entries_.splice(entries_.end(), entries_, found->second);
  return found->second->tensor;
}

bool TensorStore::MakeRoom(int64_t bytes) {
  std::vector<std::list<Entry>::iterator> victims;
  int64_t kept = bytes_;
  for (auto entry = entries_.begin(); kept + bytes > limits_.max_stored_bytes; ++entry) {
    if (entry == entries_.end()) return false;
    // A count of 1 cannot rise meanwhile, since only the store could hand out another share.
    if (entry->tensor.use_count() > 1) continue;
    victims.push_back(entry);
    kept -= ChargeOf(*entry->tensor);
  }
  for (const auto victim : victims) {
    by_id_.erase(victim->id);
    entries_.erase(victim);
  }
  bytes_ = kept;
  return true;
}

}  // namespace opserve
