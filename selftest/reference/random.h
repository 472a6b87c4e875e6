// Seeded numbers and tensors, the same on every platform.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "opserve/tensor.h"

namespace opserve::reference {

// The SplitMix64 generator.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  // Both ends are included.
  int64_t Int(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(Bits() % static_cast<uint64_t>(high - low + 1));
  }

  double Uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(Bits() >> 11) * 0x1p-53;
  }

  bool OneIn(int64_t count) { return Int(1, count) == 1; }

  template <class T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Bits() % choices.size()];
  }

 private:
  uint64_t state_;
};

struct RandomValues {
  // Ordinary values are uniform in this range, as far as the type reaches. By default that is -1
  // to 1 for floats, and everything for integers.
  std::optional<double> low = {};
  std::optional<double> high = {};
  // The share of awkward values: NaN, infinities, subnormals, the limits of every type, rounding
  // ties and their neighbours, and arbitrary bits.
  double special = 0;
  bool whole = false;  // Ordinary floats are whole numbers.
};

// Takes a few nanoseconds for each element, since it draws from a few thousand distinct values.
Tensor RandomTensor(TensorSpec spec, uint64_t seed, const RandomValues& values = {});

}  // namespace opserve::reference
