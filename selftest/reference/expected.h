// The numbers that the references compute with, and what they allow an element to be.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "opserve/tensor.h"

namespace opserve::reference {

// Holds every value of every element type exactly.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

// Holds every sum of 64-bit integers exactly.
using Wide = __int128;

// The element at a row-major `index`, in stored units.
Real ValueAt(const Tensor& tensor, int64_t index);
uint64_t BitsAt(const Tensor& tensor, int64_t index);

// The nearest value of `type`, with ties to even. Integers saturate, floats overflow to infinity.
Real RoundTo(Real value, DType type);

// The position along each axis of the element at a row-major `index`, and the way back.
using Position = std::array<int64_t, kMaxRank>;
Position PositionOf(int64_t index, const Shape& shape);
int64_t IndexOf(const Position& position, const Shape& shape);

// Which scale and zero point of a canonical `spec` belong to the element at `index`.
size_t QuantizationIndex(const TensorSpec& spec, int64_t index);

// The values that one element may take: from `low` to `high`, or NaN if both are NaN.
struct Expected {
  Real low = 0;
  Real high = 0;
  bool signed_zero = false;           // The sign of a zero matters.
  bool anything = false;              // No promise holds, as after an overflow along the way.
  std::optional<uint64_t> bits = {};  // If given, these very bits and nothing else.

  static Expected Exactly(Real value) { return {value, value, true}; }
  static Expected Bits(uint64_t bits) { return {.bits = bits}; }
  static Expected Anything() { return {.anything = true}; }

  // Whatever lies within `error` of `value`, after one rounding to `type`.
  static Expected Near(Real value, Real error, DType type);

  // Widens the range by what a sum of flushed terms can lose.
  void AllowFlushing(DType type);

  bool Allows(const Tensor& y, int64_t index) const;
  std::string ToString() const;
};

// A sum of float terms, with what bounds the error of computing it in a narrower type.
class FloatSum {
 public:
  // `type` is that of the tensors, which decides whether they accumulate in f32 or f64.
  explicit FloatSum(DType type) : f64_(type == DType::kF64) {}

  void Add(Real term);
  Real value() const { return value_; }

  // Whether some order of adding the finite terms could overflow the accumulator.
  bool MayOverflow() const;

  // `relative` times the terms' magnitudes, and what underflow can lose. `relative` is the bound
  // for f32, and shrinks in step with the precision for f64.
  Real Error(Real relative) const;

 private:
  bool f64_;
  Real value_ = 0;
  Real magnitude_ = 0;  // Of the finite terms.
  int64_t terms_ = 0;
};

// An operator's whole result, computed one element at a time.
struct Result {
  TensorSpec spec;
  std::function<Expected(int64_t index)> at;
};

}  // namespace opserve::reference
