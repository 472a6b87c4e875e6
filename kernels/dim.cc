#include "kernels/dim.h"

#include <xxhash.h>

namespace opserve {

Dim Dim::Symbol(absl::string_view name, std::initializer_list<Dim> arguments) {
  const uint64_t of_arguments = XXH3_64bits(arguments.begin(), arguments.size() * sizeof(Dim));
  return {1, XXH3_64bits_withSeed(name.data(), name.size(), of_arguments), 0};
}

Dim operator+(const Dim& a, const Dim& b) {
  int64_t factor = 0;
  int64_t offset = 0;
  if ((!a.known() && !b.known() && a.symbol_ != b.symbol_) ||
      __builtin_add_overflow(a.factor_, b.factor_, &factor) ||
      __builtin_add_overflow(a.offset_, b.offset_, &offset)) {
    return Dim::Symbol("+", {a, b});
  }
  return {factor, a.known() ? b.symbol_ : a.symbol_, offset};
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.known() && !b.known()) return b * a;
  int64_t factor = 0;
  int64_t offset = 0;
  if (!b.known() || __builtin_mul_overflow(a.factor_, b.offset_, &factor) ||
      __builtin_mul_overflow(a.offset_, b.offset_, &offset)) {
    return Dim::Symbol("*", {a, b});
  }
  return {factor, a.symbol_, offset};
}

Dim operator/(const Dim& a, const Dim& b) {
  if (!b.known() || b.offset_ <= 0 || a.factor_ % b.offset_ != 0) return Dim::Symbol("/", {a, b});
  const int64_t below = a.offset_ % b.offset_ < 0 ? 1 : 0;
  return {a.factor_ / b.offset_, a.symbol_, a.offset_ / b.offset_ - below};
}

}  // namespace opserve
