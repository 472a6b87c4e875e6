#include "kernels/runtime/relay.h"

#include <algorithm>
#include <cstring>

namespace opserve {
namespace {

uint64_t AddressOf(const void* memory) { return reinterpret_cast<uintptr_t>(memory); }

}  // namespace

bool Relay::Suits(const Launch& launch, std::span<const Buffer* const> buffers) {
  return launch.relays && launch.groups >> 31 == 0 && buffers.size() <= RELAY_BUFFERS &&
         std::ranges::all_of(buffers, [](const Buffer* buffer) {
           return buffer->host != nullptr || buffer->device == nullptr;
         });
}

void Relay::Add(const Launch& launch, std::span<const Buffer* const> buffers) {
  RelayLeg& leg = legs_.emplace_back(RelayLeg{{}, AddressOf(launch.params.data()), launch.groups});
  std::ranges::transform(buffers, leg.buffers,
                         [](const Buffer* buffer) { return AddressOf(buffer->host); });
}

std::pair<int64_t, std::vector<std::byte>> Relay::Close(int64_t cores) {
  const int64_t runners = std::min(cores, std::ranges::max(legs_, {}, &RelayLeg::groups).groups);
  counters_.resize(1 + runners);
  table_ = {runners, std::ssize(legs_), AddressOf(legs_.data()), AddressOf(counters_.data())};
  std::vector<std::byte> params(first_->params.size());
  const uint64_t address = AddressOf(&table_);
  std::memcpy(params.data(), &address, sizeof(address));
  return {runners, std::move(params)};
}

}  // namespace opserve
