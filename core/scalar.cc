#include "opserve/scalar.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "absl/strings/numbers.h"
#include "core/printable.h"
#include "core/status_macros.h"

namespace opserve {
namespace {

// Holds every Scalar exactly, so that each conversion rounds only once.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

// From here on, several integers round to the same double.
constexpr Exact kFirstInexactInteger = 0x1p53;

// An IEEE 754 binary format.
struct FloatFormat {
  int exponent_bits;
  int fraction_bits;

  int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  uint64_t hidden_bit() const { return uint64_t{1} << fraction_bits; }
  uint64_t sign_bit() const { return hidden_bit() << exponent_bits; }
  uint64_t infinity() const { return sign_bit() - hidden_bit(); }
};

FloatFormat FormatOf(DType type) {
  if (type == DType::kF16) return {5, 10};
  if (type == DType::kBF16) return {8, 7};
  return type == DType::kF32 ? FloatFormat{8, 23} : FloatFormat{11, 52};
}

// Gives nothing if a finite value rounds to infinity.
std::optional<uint64_t> EncodeFloat(Exact value, FloatFormat format) {
  const uint64_t sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return sign | format.infinity() | format.hidden_bit() / 2;
  if (std::isinf(value)) return sign | format.infinity();
  const int exponent = std::max(std::ilogb(value), format.min_exponent());
  if (exponent > 1 - format.min_exponent()) return std::nullopt;
  const Exact units = std::nearbyint(std::scalbn(std::abs(value), format.fraction_bits - exponent));
  // The hidden bit of `units` carries into the exponent field.
  const uint64_t bits =
      (exponent - format.min_exponent()) * format.hidden_bit() + static_cast<uint64_t>(units);
  return bits < format.infinity() ? std::optional(sign | bits) : std::nullopt;
}

double DecodeHalf(uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double value = exponent == 0 ? fraction / 0x1p24 : (fraction + 1024) * (1 << exponent) / 0x1p25;
  if (exponent == 31) value = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -value : value;
}

}  // namespace

double ToDouble(const Scalar& value) {
  return std::visit([](auto number) { return static_cast<double>(number); }, value);
}

std::string ToString(const Scalar& value) {
  std::array<char, 32> text{};
  char* const end = std::visit(
      [&](auto number) {
        return std::to_chars(text.data(), text.data() + text.size(), number).ptr;
      },
      value);
  return {text.data(), end};
}

absl::StatusOr<Scalar> ParseScalar(absl::string_view text) {
  double real = 0;
  if (!absl::SimpleAtod(text, &real)) return Invalid("\"", Printable(text), "\" is not a number");
  if (std::isinf(real) && text.find_first_of("iI") == absl::string_view::npos) {
    return Invalid("\"", Printable(text), "\" is outside the range of every type");
  }
  if (real == 0 && std::signbit(real)) return real;
  if (int64_t whole = 0; absl::SimpleAtoi(text, &whole)) return whole;
  if (uint64_t whole = 0; absl::SimpleAtoi(text, &whole)) return whole;
  return real;
}

absl::StatusOr<uint64_t> EncodeScalar(const Scalar& value, DType type) {
  const Exact exact = std::visit([](auto number) { return static_cast<Exact>(number); }, value);
  if (IsFloat(type)) {
    if (const std::optional<uint64_t> bits = EncodeFloat(exact, FormatOf(type))) return *bits;
    return Invalid(ToString(value), " is outside the range of ", Name(type));
  }
  if (exact != std::trunc(exact)) {
    return Invalid(ToString(value), " is not a whole number, as ", Name(type), " needs");
  }
  if (exact < MinOf(type) || exact > MaxOf(type)) {
    return Invalid(ToString(value), " is outside the range of ", Name(type), ", ", MinOf(type),
                   " to ", MaxOf(type));
  }
  if (std::holds_alternative<double>(value) && std::abs(exact) >= kFirstInexactInteger) {
    return Invalid(ToString(value),
                   " is a real number too large to be sure that it was not rounded; ",
                   "give it as an integer (in a tensor, in int_values or uint_values)");
  }
  const uint64_t bits =
      exact < 0 ? static_cast<uint64_t>(static_cast<int64_t>(exact)) : static_cast<uint64_t>(exact);
  return bits & UINT64_MAX >> (64 - 8 * SizeOf(type));
}

Scalar DecodeScalar(uint64_t bits, DType type) {
  const int unused = 64 - 8 * SizeOf(type);
  switch (type) {
    case DType::kBool:
      return int64_t{(bits & 0xff) != 0};
    case DType::kU64:
      return bits;
    case DType::kF16:
      return DecodeHalf(bits);
    case DType::kBF16:
      return double{std::bit_cast<float>(static_cast<uint32_t>(bits << 16))};
    case DType::kF32:
      return double{std::bit_cast<float>(static_cast<uint32_t>(bits))};
    case DType::kF64:
      return std::bit_cast<double>(bits);
    default:
      if (IsSignedInteger(type)) return static_cast<int64_t>(bits << unused) >> unused;
      return static_cast<int64_t>(bits << unused >> unused);
  }
}

}  // namespace opserve
