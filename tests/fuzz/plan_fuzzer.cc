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

// Weights or a bias that would suit x, or now and then any tensor.
TensorSpec DrawOperand(Dice& dice, absl::string_view name, bool mixes, const TensorSpec& x,
                       bool nhwc, int64_t& channels) {
  if (dice.Rarely()) return DrawTensor(dice);
  if (name.find("bias") != absl::string_view::npos) {
    return {x.quantized() ? DType::kS32 : x.dtype, {channels}};
  }
  const int64_t in = channels;
  if (mixes) {
    channels = dice.Number();
  } else if (dice.Rarely() && __builtin_mul_overflow(in, dice.Number(), &channels)) {
    channels = in;
  }
  if (mixes) return {x.dtype, {channels, in}, x.quantization};
  const int64_t height = dice.Number();
  const int64_t width = dice.Number();
  return {x.dtype, nhwc ? Shape{1, height, width, channels} : Shape{channels, 1, height, width},
          x.quantization};
}

}  // namespace

void TestOne(std::span<const uint8_t> input) {
  Dice dice(input);
  const int variant = dice.Below(256);
  TensorSpec x = DrawTensor(dice);
  std::vector<GraphInput> inputs{{"t0", x, dice.Rarely()}};
  Pipeline pipeline;
  const int steps = 1 + dice.Below(4);
  for (int i = 0; i < steps; ++i) {
    Step step{DrawOperation(dice, x), {absl::StrCat("t", i)}, absl::StrCat("t", i + 1)};
    if (dice.Rarely()) step.inputs.front() = absl::StrCat("t", dice.Below(i + 1));
    if (dice.Rarely()) pipeline.outputs.push_back(step.output);
    bool nhwc = false;
    ForEachAttribute(step.operation, [&]<class T>(const char*, const T& field, const char*) {
      if constexpr (std::is_same_v<T, Layout>) nhwc = field == Layout::kNhwc;
    });
    int64_t channels = x.rank() < 3 ? 1 : x.shape[x.rank() - (nhwc ? 1 : 3)];
    const OperatorInfo& info = InfoOf(step.operation);
    Operands operands{x};
    for (const OperandInfo& operand : info.operands.subspan(1)) {
      step.inputs.emplace_back();
      operands.emplace_back();
      if (!operand.required && dice.Below(2) == 0) continue;
      const bool mixes = info.name == "pointwise_conv" || operand.name == "pointwise_weights";
      step.inputs.back() = absl::StrCat(step.output, ".", operand.name);
      operands.back() = DrawOperand(dice, operand.name, mixes, x, nhwc, channels);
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
