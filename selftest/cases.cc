#include "selftest/cases.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "kernels/op_folders.h"
#include "opserve/attributes.h"

namespace opserve::testing {

#define DECLARE_CASES(folder) void Add##folder##Cases(CaseTable& table);
FOR_EACH_OP_FOLDER(DECLARE_CASES)

namespace {

uint64_t Mix(uint64_t seed, absl::string_view name) {
  for (const char letter : name) seed = reference::Random(seed + letter).Bits();
  return seed;
}

}  // namespace

bool Case::PerJob(size_t input) const {
  if (epilogue && input + 1 == inputs.size()) return true;
  return inputs[input] &&
         OperandAt(InfoOf(operation).operands, input)->role == OperandRole::kData &&
         std::ranges::count(common, input) == 0;
}

std::string Case::ToString() const {
  std::string text = opserve::ToString(operation);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    absl::StrAppend(&text, "\n  ",
                    epilogue && i + 1 == inputs.size() ? "the epilogue's operand"
                                                       : OperandName(InfoOf(operation).operands, i),
                    ": ", opserve::ToString(inputs[i]->spec));
  }
  return text;
}

Draw::Draw(uint64_t seed, absl::string_view name, bool small)
    : Random(Mix(seed, name)), small_(small) {}

int64_t Draw::Budget() { return small_ ? 300 : Pick({60, 600, 600, 5000, 5000, 30000}); }

int64_t Draw::Length(int64_t limit) {
  limit = std::max<int64_t>(limit, 1);
  if (OneIn(10)) return Int(1, std::min<int64_t>(limit, 9000));
  for (;;) {
    const int64_t tile = Pick({2, 2, 4, 4, 7, 8, 16, 32, 64, 128, 256, 1024, 4096});
    const int64_t length = tile * Pick({1, 1, 1, 2, 3}) + Pick({-1, 0, 0, 1});
    if (length <= limit) return length;
  }
}

Shape Draw::Lengths(int64_t rank, int64_t budget) {
  Shape shape;
  for (int64_t left = rank; left > 0; --left) {
    // Keeps room for the other axes, except for a few very lopsided shapes.
    const double share = OneIn(6) ? 1 : std::min(1.5 / static_cast<double>(left), 1.0);
    const int64_t length = Length(std::lround(std::pow(std::max<int64_t>(budget, 1), share)));
    shape.insert(shape.begin() + Int(0, std::ssize(shape)), length);
    budget /= length;
  }
  return shape;
}

Shape Draw::AnyShape() {
  const int64_t rank = OneIn(4) ? Int(0, kMaxRank) : Int(1, 4);
  Shape shape = Lengths(rank, Budget());
  if (rank > 0 && OneIn(15)) shape[Int(0, rank - 1)] = 0;
  return shape;
}

float Draw::Scale() {
  return static_cast<float>(std::ldexp(OneIn(3) ? 1 : Uniform(1, 2), static_cast<int>(Int(-6, 1))));
}

int64_t Draw::ZeroPoint(DType type) {
  const auto max = static_cast<int64_t>(MaxOf(type));
  const int64_t near = Int(0, 127);
  const int64_t anywhere = Int(MinOf(type), max);
  return Pick<int64_t>({0, near, near, anywhere, anywhere, MinOf(type), max});
}

Quantization Draw::PerAxis(const TensorSpec& spec, int64_t axis) {
  Quantization quantization{.axis = Spell(axis, spec.rank())};
  const bool one_zero_point = OneIn(3);
  for (int64_t i = 0; i < spec.shape[axis]; ++i) {
    quantization.scale.push_back(Scale());
    if (i == 0 || !one_zero_point) quantization.zero_point.push_back(ZeroPoint(spec.dtype));
  }
  return quantization;
}

Shape Sweep::LengthsOf(int64_t index) const {
  Shape lengths;
  for (const int64_t count : most) {
    lengths.push_back(1 + index % count);
    index /= count;
  }
  return lengths;
}

const CaseTable& AllCases() {
  static const CaseTable kAll = [] {
    CaseTable table;
#define ADD_CASES(folder) Add##folder##Cases(table);
    FOR_EACH_OP_FOLDER(ADD_CASES)
    return table;
  }();
  return kAll;
}

}  // namespace opserve::testing
