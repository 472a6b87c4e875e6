#include "tests/kernels/settings.h"

#include <cstdlib>
#include <iostream>

#include "absl/strings/numbers.h"

namespace opserve::testing {
namespace {

uint64_t Number(const char* variable, uint64_t fallback) {
  const char* const text = std::getenv(variable);
  uint64_t value = fallback;
  if (text != nullptr && *text != '\0' && !absl::SimpleAtoi(text, &value)) {
    std::cerr << variable << " is \"" << text << "\", not a whole number\n";
    std::exit(EXIT_FAILURE);
  }
  return value;
}

}  // namespace

Settings ReadSettings() {
  const char* const device = std::getenv("OPSERVE_TEST_DEVICE");
  return {.device = device != nullptr && *device != '\0' ? device : "auto",
          .seed = Number("OPSERVE_TEST_SEED", 1),
          .scale = static_cast<int>(Number("OPSERVE_TEST_SCALE", 1)),
          .threads = static_cast<int>(Number("OPSERVE_TEST_THREADS", 1)),
          .small = Number("OPSERVE_TEST_SMALL", 0) != 0,
          .brief = Number("OPSERVE_TEST_BRIEF", 0) != 0,
          .all = Number("OPSERVE_TEST_ALL", 0) != 0};
}

}  // namespace opserve::testing
