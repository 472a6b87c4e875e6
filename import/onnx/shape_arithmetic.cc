#include "import/onnx/shape_arithmetic.h"

#include <array>
#include <cmath>

namespace opserve::onnx {
namespace {

template <class T>
std::optional<T> OfAnyNumbers(Fn function, T a, T b, T c) {
  switch (function) {
    case Fn::kIdentity:
      return a;
    case Fn::kNot:
      return a == 0;
    case Fn::kEqual:
      return a == b;
    case Fn::kLess:
      return a < b;
    case Fn::kLessOrEqual:
      return a <= b;
    case Fn::kAnd:
      return a != 0 && b != 0;
    case Fn::kOr:
      return a != 0 || b != 0;
    case Fn::kXor:
      return (a != 0) != (b != 0);
    case Fn::kWhere:
      return a != 0 ? b : c;
    case Fn::kMin:
      return std::min(a, b);
    case Fn::kMax:
      return std::max(a, b);
    case Fn::kRelu:
      return std::max<T>(a, 0);
    case Fn::kClip:
      return std::min(std::max(a, b), c);
    default:
      return std::nullopt;
  }
}

std::optional<int64_t> OfIntegers(Fn function, int64_t a, int64_t b, int64_t c) {
  const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);  // These wrap round.
  const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
  switch (function) {
    case Fn::kNeg:
      return 0 - x;
    case Fn::kAbs:
      return a < 0 ? 0 - x : x;
    case Fn::kAdd:
      return x + y;
    case Fn::kSub:
      return x - y;
    case Fn::kMul:
      return x * y;
    case Fn::kDiv:
      return b == 0 ? 0 : b == -1 ? 0 - x : a / b;
    case Fn::kFmod:
      return rest;
    case Fn::kMod:
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    default:
      return OfAnyNumbers(function, a, b, c);
  }
}

template <class T>
std::optional<double> OfFloats(Fn function, T a, T b, T c) {
  if (std::isnan(a) || std::isnan(b) || std::isnan(c)) return std::nullopt;
  switch (function) {
    case Fn::kNeg:
      return -a;
    case Fn::kAbs:
      return std::abs(a);
    case Fn::kAdd:
      return a + b;
    case Fn::kSub:
      return a - b;
    case Fn::kMul:
      return a * b;
    case Fn::kDiv:
      return a / b;
    case Fn::kFloor:
      return std::floor(a);
    case Fn::kCeil:
      return std::ceil(a);
    case Fn::kRound:
      return std::nearbyint(a);
    case Fn::kSqrt:
      return std::sqrt(a);
    default:
      return OfAnyNumbers(function, a, b, c);
  }
}

template <class T>
std::array<T, 3> ArgumentsAt(const std::vector<std::vector<Scalar>>& operands, int64_t index) {
  std::array<T, 3> arguments{};
  for (size_t i = 0; i < operands.size(); ++i) {
    arguments[i] = std::visit([](auto n) { return static_cast<T>(n); }, operands[i][index]);
  }
  return arguments;
}

// The bits of one element.
std::optional<uint64_t> ElementOnHost(Fn function, DType computes_in, DType type,
                                      const std::vector<std::vector<Scalar>>& operands, int64_t i) {
  if (computes_in == DType::kS64) {
    const auto [a, b, c] = ArgumentsAt<int64_t>(operands, i);
    const std::optional<int64_t> y = OfIntegers(function, a, b, c);
    return y && type == DType::kBool ? *y != 0 : y;
  }
  const auto in = [&](auto arguments) {
    return OfFloats(function, arguments[0], arguments[1], arguments[2]);
  };
  const std::optional<double> y = computes_in == DType::kF32 ? in(ArgumentsAt<float>(operands, i))
                                                             : in(ArgumentsAt<double>(operands, i));
  if (!y) return std::nullopt;
  if (type == DType::kBool) return *y != 0;
  const absl::StatusOr<uint64_t> bits = EncodeScalar(IsFloat(type) ? *y : std::trunc(*y), type);
  return bits.ok() ? std::optional(*bits) : std::nullopt;
}

}  // namespace

std::optional<Tensor> ComputeOnHost(Fn function, DType computes_in,
                                    const std::vector<std::vector<Scalar>>& operands,
                                    const TensorSpec& y) {
  if (computes_in == DType::kU64) return std::nullopt;
  std::string bytes;
  for (int64_t i = 0; i < y.elements(); ++i) {
    const std::optional<uint64_t> bits = ElementOnHost(function, computes_in, y.dtype, operands, i);
    if (!bits) return std::nullopt;
    bytes.append(reinterpret_cast<const char*>(&*bits), SizeOf(y.dtype));
  }
  return Tensor{y, Bytes::Own(std::move(bytes))};
}

}  // namespace opserve::onnx
