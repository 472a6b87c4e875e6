// `opserve compare`: whether two files hold the same numbers, within a tolerance.
#include <cmath>
#include <cstring>
#include <iostream>
#include <limits>

#include "client/cli/commands.h"
#include "client/cli/operand.h"
#include "client/cli/summary.h"
#include "core/status_macros.h"

namespace opserve::cli {
namespace {

struct Tolerance {
  double absolute = 0;
  double relative = 0;
  uint64_t ulps = 0;
};

// A long double holds every 64-bit integer and every double.
static_assert(std::numeric_limits<long double>::digits >= 64);
long double Exactly(const Scalar& value) {
  return std::visit([](auto number) { return static_cast<long double>(number); }, value);
}

// The element's place among all values of its type, so that neighbours differ by 1.
long double Ordinal(const Tensor& tensor, int64_t index) {
  if (!IsFloat(tensor.spec.dtype)) return Exactly(tensor.At(index));
  const int size = SizeOf(tensor.spec.dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, tensor.bytes.data() + index * size, size);
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  const long double magnitude = bits & ~sign;
  return (bits & sign) != 0 ? -magnitude : magnitude;
}

struct Difference {
  long double size = 0;
  bool tolerated = true;
};

// A NaN matches only a NaN, and an infinity only itself.
Difference DifferenceAt(const Tensor& a, const Tensor& b, int64_t index,
                        const Tolerance& tolerance) {
  const long double actual = Exactly(a.At(index));
  const long double expected = Exactly(b.At(index));
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return {};
  if (!std::isfinite(actual) || !std::isfinite(expected)) return {HUGE_VALL, false};
  const long double size = std::abs(actual - expected);
  return {size, size <= tolerance.absolute + tolerance.relative * std::abs(expected) ||
                    (tolerance.ulps > 0 &&
                     std::abs(Ordinal(a, index) - Ordinal(b, index)) <= tolerance.ulps)};
}

Shape Unravel(int64_t index, Shape shape) {
  for (auto length = shape.rbegin(); length != shape.rend(); ++length) {
    index /= std::exchange(*length, index % *length);
  }
  return shape;
}

// Other libraries give a picture without its batch axis, and a grey one without its channel axis.
bool SameShape(const TensorFile& a, const TensorFile& b) {
  Shape first = a.tensor.spec.shape;
  Shape second = b.tensor.spec.shape;
  if (a.is_picture != b.is_picture) {
    std::erase(first, 1);
    std::erase(second, 1);
  }
  return first == second;
}

absl::Status CompareValues(const Tensor& a, const Tensor& b, const Tolerance& tolerance) {
  const int64_t count = a.spec.elements();
  long double largest = 0;  // Among all elements.
  long double worst = 0;    // Among those beyond the tolerance.
  int64_t worst_index = 0;
  int64_t beyond = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Difference difference = DifferenceAt(a, b, i, tolerance);
    largest = std::max(largest, difference.size);
    if (difference.tolerated) continue;
    ++beyond;
    if (difference.size > worst) {
      worst = difference.size;
      worst_index = i;
    }
  }
  if (beyond > 0) {
    return Invalid(beyond, " of ", count, " elements differ; the worst, at ",
                   ToString(Unravel(worst_index, a.spec.shape)), ", is ",
                   FormatElement(a.At(worst_index), a.spec.dtype), " against ",
                   FormatElement(b.At(worst_index), b.spec.dtype));
  }
  std::cout << "all " << count << " elements match; the largest difference is " << largest << '\n';
  return absl::OkStatus();
}

absl::Status Compare(const Arguments& arguments) {
  Tolerance tolerance;
  ASSIGN_OR_RETURN(tolerance.absolute, arguments.Number("abs", 0, HUGE_VAL));
  ASSIGN_OR_RETURN(tolerance.relative, arguments.Number("rel", 0, HUGE_VAL));
  ASSIGN_OR_RETURN(tolerance.ulps, arguments.Integer("ulp", 0, INT64_MAX));
  ASSIGN_OR_RETURN(const TensorFile a, ReadOperand(arguments.Text("actual")));
  ASSIGN_OR_RETURN(const TensorFile b, ReadOperand(arguments.Text("expected")));
  const std::string both =
      absl::StrCat(ToString(a.tensor.spec), " against ", ToString(b.tensor.spec));
  if (!SameShape(a, b)) return Invalid("the shapes differ: ", both);
  if (tolerance.ulps > 0 && a.tensor.spec.dtype != b.tensor.spec.dtype) {
    return Invalid("--ulp needs one type on both sides, not ", both);
  }
  return CompareValues(a.tensor, b.tensor, tolerance);
}

}  // namespace

Command CompareCommand() {
  return {
      .name = "compare",
      .summary = "Check a result against another, by default exactly",
      .examples = {"compare y.npy tflite.npy --abs=1",
                   "compare y.npy torch.npy --abs=1e-6 --rel=1e-5", "compare a.npy b.npy --ulp=2"},
      .parameters = {Positional("actual", "A .npy file or a picture"),
                     Positional("expected", "Another, of the same shape"),
                     {"abs", "Allow this difference", "number", "0"},
                     {"rel", "And this share of the expected value on top", "number", "0"},
                     {"ulp", "Or this many steps between values of the type", "int", "0"}},
      .run = Compare};
}

}  // namespace opserve::cli
