#include "server/engine/transfer_order.h"

#include <algorithm>
#include <numeric>

namespace opserve {
namespace {

// That of its largest tensor there, or null.
const std::byte* SharedAddressOf(const Job& job) {
  const Buffer none;
  const Buffer* largest = &none;
  for (const JobInput& input : job.inputs) {
    if (input.borrowed && input.bytes.size > largest->size) largest = &input.bytes;
  }
  for (const std::optional<Buffer>& destination : job.destinations) {
    if (destination && destination->size > largest->size) largest = &*destination;
  }
  return largest->host;
}

}  // namespace

std::vector<size_t> TransferOrder(std::span<const std::unique_ptr<Job>> jobs) {
  std::vector<size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t j) { return SharedAddressOf(*jobs[j]); });
  return order;
}

HostRows RowsAtStart(std::span<const Buffer* const> places) {
  constexpr int64_t kFarthest = 1 << 30;  // Drivers hold a pitch in 32 bits.
  const Buffer& first = *places[0];
  HostRows rows{first.host_view()};
  for (const Buffer* next : places.subspan(1)) {
    if (next == nullptr || next->owner.owner_before(first.owner) ||
        first.owner.owner_before(next->owner)) {
      break;
    }
    const int64_t distance = next->host - first.host;
    const int64_t pitch = rows.count == 1 ? distance : rows.pitch;
    if (pitch < first.size || distance != rows.count * pitch || distance > kFarthest) break;
    rows = {rows.first, rows.count + 1, pitch};
  }
  return rows;
}

}  // namespace opserve
