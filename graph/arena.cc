#include "graph/arena.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace opserve {
namespace {

// When a buffer is in use: the first node of each turn, by its last node.
using Turns = std::map<int, int>;

bool IsFree(const Turns& turns, const Lifetime& tensor) {
  const auto next = turns.lower_bound(tensor.first);
  return next == turns.end() || tensor.last < next->second;
}

}  // namespace

Arena PlanArena(std::span<const Lifetime> tensors) {
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) { return std::pair(-tensors[i].bytes, i); });

  Arena arena{{}, std::vector<int>(tensors.size())};
  std::vector<Turns> turns;  // For each buffer, so from the largest to the smallest.
  for (const size_t i : order) {
    const Lifetime& tensor = tensors[i];
    int buffer = static_cast<int>(turns.size()) - 1;
    while (buffer >= 0 && !IsFree(turns[buffer], tensor)) --buffer;
    if (buffer < 0) {
      buffer = static_cast<int>(turns.size());
      turns.emplace_back();
      arena.buffer_bytes.push_back(tensor.bytes);
    }
    turns[buffer].emplace(tensor.last, tensor.first);
    arena.buffer_of[i] = buffer;
  }
  return arena;
}

}  // namespace opserve
