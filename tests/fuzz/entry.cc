#include "tests/fuzz/check.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  opserve::fuzz::TestOne({data, size});
  return 0;
}
