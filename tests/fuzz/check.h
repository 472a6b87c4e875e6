// What every fuzz target shares.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <span>

#include "absl/strings/string_view.h"

namespace opserve::fuzz {

// Each target defines it. It aborts if `input` breaks a rule.
void TestOne(std::span<const uint8_t> input);

inline void Require(bool holds, absl::string_view rule) {
  if (holds) return;
  std::cerr << "broken rule: " << rule << '\n';
  std::abort();
}

inline absl::string_view TextOf(std::span<const uint8_t> input) {
  return {reinterpret_cast<const char*>(input.data()), input.size()};
}

}  // namespace opserve::fuzz
