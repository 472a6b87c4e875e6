// Places tensors in a few buffers. Two may take turns in one if no node needs both.
//
// A tensor always begins at the start of its buffer. Packing them at offsets would take overlapping
// sub-buffers, and NVIDIA's driver crashes when it releases those.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace opserve {

struct Lifetime {
  int64_t bytes;
  int first;  // The node that writes it.
  int last;   // The last node that reads it.
};

struct Arena {
  std::vector<int64_t> buffer_bytes;
  std::vector<int> buffer_of;  // For each tensor.
};

// Takes the largest tensor first, and puts each in the smallest buffer that is free all its life.
Arena PlanArena(std::span<const Lifetime> tensors);

}  // namespace opserve
