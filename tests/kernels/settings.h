// The environment variables that steer the kernel tests.
#pragma once

#include <cstdint>
#include <string>

namespace opserve::testing {

struct Settings {
  std::string device;  // OPSERVE_TEST_DEVICE: as the server's --device. By default "auto".
  uint64_t seed;       // OPSERVE_TEST_SEED: decides every random case. By default 1.
  int scale;           // OPSERVE_TEST_SCALE: multiplies the number of random cases.
  int threads;         // OPSERVE_TEST_THREADS: share the small shapes, and keep a GPU busy.
  bool small;          // OPSERVE_TEST_SMALL=1: few, small cases, for a simulator like Oclgrind.
  bool brief;          // OPSERVE_TEST_BRIEF=1: fewer cases, for the GPU's kernels on a CPU.
  bool all;            // OPSERVE_TEST_ALL=1: every program and small shape, not a subset.
};

// Ends the program if a variable makes no sense.
Settings ReadSettings();

}  // namespace opserve::testing
