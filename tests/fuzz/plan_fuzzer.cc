// Validation and planning, on pipelines that are mostly well formed and have extreme sizes.

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "core/attribute_table.h"
#include "opserve/attributes.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/planning.h"

namespace opserve::fuzz {
namespace {

// Turns the input into choices. Zeros, which also follow its end, choose what is ordinary.
class Dice {
 public:
  explicit Dice(std::span<const uint8_t> input) : input_(input) {}

  int Below(size_t count) { return static_cast<int>(Bits(1) % count); }
  bool Rarely() { return Below(8) == 7; }

  // Small, or close to a power of two, or anything.
  int64_t Number() {
    const int kind = Below(8);
    if (kind < 4) return (1 + Below(20)) % 20;
    if (kind == 4) return -Below(20);
    if (kind == 7) return static_cast<int64_t>(Bits(8));
    const uint64_t power = uint64_t{1} << Below(64);
    const uint64_t near = power + Below(5) - 2;
    return static_cast<int64_t>(Rarely() ? -near : near);
  }

  void Fill(bool& value) { value = Below(2) == 1; }
  void Fill(int64_t& value) { value = Number(); }
  void Fill(float& value) {
    value = Rarely() ? std::bit_cast<float>(static_cast<uint32_t>(Bits(4))) : 0.5F;
  }
  void Fill(Scalar& value) {
    value = Rarely() ? Scalar(std::bit_cast<double>(Bits(8))) : Scalar(Number());
  }
  template <NamedEnum E>
  void Fill(E& value) {
    value = static_cast<E>(Below(NamesOf(E{}).size()));
  }
  template <class T>
  void Fill(std::optional<T>& value) {
    Fill(value.emplace());
  }
  template <class T>
  void Fill(std::vector<T>& list) {
    if (list.empty() || Rarely()) list.resize((1 + Below(12)) % 12);
    for (T& item : list) Fill(item);
  }

 private:
  uint64_t Bits(int bytes) {
    uint64_t bits = 0;
    for (; bytes > 0 && !input_.empty(); --bytes, input_ = input_.subspan(1)) {
      bits = bits << 8 | input_.front();
    }
    return bits;
  }

  std::span<const uint8_t> input_;
};

TensorSpec DrawTensor(Dice& dice) {
  TensorSpec spec{.shape = Shape(4)};
  if (dice.Below(2) == 1) dice.Fill(spec.dtype);
  dice.Fill(spec.shape);
  if (IsQuantizable(spec.dtype) && dice.Below(2) == 1) {
    dice.Fill(spec.quantization.scale);
    if (dice.Rarely()) dice.Fill(spec.quantization.zero_point);
    if (spec.quantization.per_axis()) dice.Fill(spec.quantization.axis);
  }
  return spec;
}

Operation DrawOperation(Dice& dice, const TensorSpec& x) {
  Operation operation = Operators()[dice.Below(Operators().size())].defaults;
  ForEachAttribute(operation, [&]<class T>(absl::string_view name, T& field, const char*) {
    if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
      if (name == "before" || name == "after") field.resize(x.rank());
      if (name == "size") field = {1, 1};
    }
    if (dice.Below(2) == 1) dice.Fill(field);
  });
  return operation;
}

// A further data operand: like x, with some axes to broadcast or of another length.
TensorSpec DrawData(Dice& dice, TensorSpec x) {
  for (int64_t& length : x.shape) {
    if (dice.Rarely()) length = dice.Number();
  }
  if (!x.shape.empty() && dice.Rarely()) x.shape.erase(x.shape.begin());
  return x;
}

// What a convolution's attributes say about its weights.
struct Filters {
  bool nhwc = false;
  std::optional<int64_t> groups;  // Absent: one for each channel.
};

Filters FiltersOf(const Operation& operation) {
  Filters filters;
  ForEachAttribute(operation, [&]<class T>(absl::string_view name, const T& field, const char*) {
    if constexpr (std::is_same_v<T, Layout>) filters.nhwc = field == Layout::kNhwc;
    if constexpr (std::is_same_v<T, int64_t>) {
      if (name == "groups") filters.groups = std::max<int64_t>(field, 1);
    }
  });
  return filters;
}

// An operand that would suit x, or now and then any tensor. Weights change `channels`.
TensorSpec DrawOperand(Dice& dice, const OperandInfo& operand, const Filters& filters,
                       const TensorSpec& x, int64_t& channels) {
  if (dice.Rarely()) return DrawTensor(dice);
  if (operand.role == OperandRole::kData) return DrawData(dice, x);
  if (operand.role == OperandRole::kBias) {
    return {x.quantized() ? DType::kS32 : x.dtype, {channels}};
  }
  const int64_t in = channels;
  const bool is_matrix = operand.usual_rank == 2;
  if (is_matrix || filters.groups) {
    channels = dice.Number();
  } else if (dice.Rarely() && __builtin_mul_overflow(in, dice.Number(), &channels)) {
    channels = in;
  }
  if (is_matrix) return {x.dtype, {channels, in}, x.quantization};
  const int64_t height = dice.Number();
  const int64_t width = dice.Number();
  const int64_t depth = filters.groups ? in / *filters.groups : 1;
  if (!filters.nhwc) return {x.dtype, {channels, depth, height, width}, x.quantization};
  return {
      x.dtype,
      filters.groups ? Shape{channels, height, width, depth} : Shape{1, height, width, channels},
      x.quantization};
}

}  // namespace

void TestOne(std::span<const uint8_t> input) {
  Dice dice(input);
  const int variant = dice.Below(256);
  TensorSpec x = DrawTensor(dice);
  std::vector<RequestInput> inputs{{"t0", x, dice.Rarely()}};
  Pipeline pipeline;
  const int steps = 1 + dice.Below(4);
  for (int i = 0; i < steps; ++i) {
    Step step{DrawOperation(dice, x), {absl::StrCat("t", i)}, absl::StrCat("t", i + 1)};
    if (dice.Rarely()) step.inputs.front() = absl::StrCat("t", dice.Below(i + 1));
    if (dice.Rarely()) pipeline.outputs.push_back(step.output);
    const Filters filters = FiltersOf(step.operation);
    int64_t channels = x.rank() < 3 ? 1 : x.shape[x.rank() - (filters.nhwc ? 1 : 3)];
    const std::span<const OperandInfo> taken = InfoOf(step.operation).operands;
    const size_t count = taken.size() + (taken.back().repeated ? (1 + dice.Below(12)) % 12 : 0);
    Operands operands{x};
    for (size_t index = 1; index < count; ++index) {
      const OperandInfo& operand = *OperandAt(taken, index);
      step.inputs.emplace_back();
      operands.emplace_back();
      if (!operand.required && !operand.repeated && dice.Below(2) == 0) continue;
      if (operand.role == OperandRole::kData && dice.Below(2) == 1) {  // A residual connection.
        step.inputs.back() = absl::StrCat("t", dice.Below(i + 1));
        operands.back() = x;
        continue;
      }
      step.inputs.back() = absl::StrCat(step.output, ".", OperandName(taken, index));
      operands.back() = DrawOperand(dice, operand, filters, x, channels);
      inputs.push_back({step.inputs.back(), *operands.back()});
    }
    if (std::getenv("OPSERVE_FUZZ_PRINT") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
      std::cerr << ToString(step.operation) << '\n';
      for (const auto& one : operands) std::cerr << "  " << (one ? ToString(*one) : "-") << '\n';
    }
    x = OutputOf(step.operation, operands).value_or(x);
    pipeline.steps.push_back(std::move(step));
  }
  CheckPlanning(pipeline, inputs, variant);
}

}  // namespace opserve::fuzz
