// What a launch plan may depend on besides the request.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace opserve {

// Each operator has kernels of two shapes.
enum class KernelShape {
  kGpu,  // Many small items in groups, with neighbours reading neighbouring memory.
  kCpu,  // Groups of one item, which loops over a long run with wide vectors.
};

struct DeviceTraits {
  KernelShape shape = KernelShape::kGpu;
  int compute_units = 1;
  int max_group_size = 256;
  int64_t local_memory_bytes = 32 << 10;
  bool f64 = false;
  bool exact_divide = false;   // It can round an f32 division correctly.
  int nvidia = 0;              // The major compute capability, if it takes inline PTX.
  bool byte_products = false;  // It multiplies and adds four bytes in one instruction.
  // GPUs index faster with 32 bits. A tensor with more elements gets a program with 64-bit indices.
  int64_t max_narrow_elements = int64_t{1} << 30;
  // Tiles and group sizes that replace the defaults, by name. None changes a result.
  std::map<std::string, int> tuning = {};
};

}  // namespace opserve
