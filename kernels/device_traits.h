// What a launch plan may depend on besides the request.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "kernels/launch_plan.h"

namespace opserve {

// Each operator has kernels of two shapes.
enum class KernelShape {
  kGpu,  // Many small items in groups, with neighbours reading neighbouring memory.
  kCpu,  // Groups of one item, which loops over a long run with wide vectors.
};

// The instructions for sums of products of small integers, besides NVIDIA's.
struct DotProducts {
  bool x86 = false;       // Clang's built-in functions reach the host's own CPU.
  bool assembly = false;  // So does inline assembly.
  bool avx512_vnni = false;
  bool avx_vnni = false;
  bool khr = false;  // cl_khr_integer_dot_product
};

struct DeviceTraits {
  KernelShape shape = KernelShape::kGpu;
  int compute_units = 1;
  int max_group_size = 256;
  int64_t local_memory_bytes = 32 << 10;
  int float_lanes = 8;  // Of a CPU's vectors: 8, or 16 if its own are so wide.
  bool f64 = false;
  bool exact_divide = false;   // It can round an f32 division correctly.
  bool fast_fma = true;        // Otherwise an f32 fma is emulated, at several times the cost.
  bool subnormals = true;      // Otherwise f32 arithmetic takes subnormal numbers for zero.
  int nvidia = 0;              // The major compute capability, if it takes inline PTX.
  bool byte_products = false;  // It multiplies and adds four bytes in one instruction.
  DotProducts dot_products = {};
  // GPUs index faster with 32 bits. A tensor with more elements gets a program with 64-bit indices.
  int64_t max_narrow_elements = int64_t{1} << 30;
  // Tiles and group sizes that replace the defaults, by name. None changes a result.
  std::map<std::string, int> tuning = {};
  // Whether a program has been built, and found to allow only smaller groups than it asks for.
  std::function<bool(const ProgramSpec&)> refuses = [](const ProgramSpec&) { return false; };
};

// As another vendor's device of the same size would be.
inline DeviceTraits WithoutVendorPaths(DeviceTraits traits) {
  traits.nvidia = 0;
  traits.byte_products = false;
  traits.dot_products = {};
  traits.float_lanes = 8;
  return traits;
}

}  // namespace opserve
