#include "import/onnx/quantized/folding.h"

#include <algorithm>

#include "import/onnx/ops/products.h"
#include "import/onnx/quantized/stored_operators.h"

namespace opserve::onnx {
namespace {

template <class T>
const T* NoteOfInput(const std::map<Slot, T>& notes, const Instruction& instruction, size_t input) {
  if (input >= instruction.inputs.size()) return nullptr;
  const auto found = notes.find(instruction.inputs[input]);
  return found == notes.end() ? nullptr : &found->second;
}

bool SumsIntegers(const Instruction& instruction) {
  return instruction.type == "MatMulInteger" || instruction.type == "ConvInteger";
}

Quantized TransposedIf(bool wanted, const Quantized& x) {
  if (!wanted) return x;
  const auto turned = [&](const Value& part) {
    return AxisMoved(Broadcast(part, x.stored.shape()), -1, -2);
  };
  return {turned(x.stored), turned(x.scale), turned(x.zero_point)};
}

std::optional<IntegerProduct> GemmOfBytes(Lowering& g, const Node& node, const Quantized& a,
                                          const Quantized& b) {
  if (a.stored.rank() != 2 || b.stored.rank() != 2) return std::nullopt;
  std::optional<IntegerProduct> product = IntegerProduct::OfMatMul(
      g, TransposedIf(node.Int("transA", 0) != 0, a), TransposedIf(node.Int("transB", 0) != 0, b));
  const double beta = node.Float("beta", 1);
  const bool fits = product &&
                    product->Multiply(g, g.Full(DType::kF32, {}, double{node.Float("alpha", 1)})) &&
                    (!node.has_input(2) || product->Add(g, g.Map(Fn::kMul, {node.input(2), beta})));
  return fits ? product : std::nullopt;
}

// Those of a Relu, or of a Clip by known numbers.
std::optional<std::pair<float, float>> ClipBoundsOf(const Node& node) {
  if (node.type() == "Relu") return std::pair(0.0F, INFINITY);
  if (node.type() != "Clip") return std::nullopt;
  std::array bounds{node.Float("min", -INFINITY), node.Float("max", INFINITY)};
  for (const size_t input : {1, 2}) {
    if (!node.has_input(input)) continue;
    if (!node.input(input).known()) return std::nullopt;
    bounds[input - 1] = static_cast<float>(node.FloatOf(input));
  }
  return std::pair(bounds[0], bounds[1]);
}

}  // namespace

IntegerFolding::IntegerFolding(const Program& program) : reads_(program.constants.size()) {
  CountReads(program.main, 0, reads_);
}

bool IntegerFolding::Concerns(const Instruction& instruction) const {
  const auto noted = [&](Slot slot) {
    return quantized_.contains(slot) || products_.contains(slot) || rounded_.contains(slot);
  };
  return instruction.branches.empty() && instruction.outputs[0] != kNoSlot &&
         (instruction.type == "DequantizeLinear" || SumsIntegers(instruction) ||
          std::ranges::any_of(instruction.inputs, noted));
}

std::optional<Values> IntegerFolding::Lower(Lowering& g, const Instruction& instruction,
                                            const Node& node) {
  const std::string& type = instruction.type;
  std::optional<Value> y;
  if (type == "DequantizeLinear") {
    NoteDequantize(g, instruction, node);
  } else if (type == "QuantizeLinear") {
    y = LowerQuantize(g, instruction, node);
  } else if (SumsIntegers(instruction)) {
    if (auto product = IntegerProduct::OfIntegerNode(g, node))
      Keep(instruction, *std::move(product));
  } else if (type == "Conv" || type == "MatMul" || type == "Gemm") {
    y = LowerProduct(g, instruction, node);
  } else if (type == "Cast" || type == "Mul" || type == "Add" || type == "Relu" || type == "Clip") {
    y = LowerEnding(g, instruction, node);
  } else {
    return LowerOnStored(g, instruction, node);
  }
  return y ? std::optional(Values{*y}) : std::nullopt;
}

void IntegerFolding::EndStage() {
  products_.clear();
  rounded_.clear();
  std::erase_if(quantized_, [](const auto& note) {
    const auto& [stored, scale, zero_point] = note.second;
    return !stored.constant() || !scale.constant() || !zero_point.constant();
  });
}

void IntegerFolding::Keep(const Instruction& instruction, IntegerProduct product) {
  const Slot slot = instruction.outputs[0];
  if (reads_[slot] == 1 && instruction.least_rank <= product.rank()) {
    products_.insert_or_assign(slot, std::move(product));
  }
}

void IntegerFolding::NoteDequantize(Lowering& g, const Instruction& instruction, const Node& node) {
  if (DequantizedType(node) != DType::kF32) return;
  const Slot slot = instruction.outputs[0];
  const Quantized& x = quantized_.insert_or_assign(slot, DequantizedBy(g, node)).first->second;
  const RoundedProduct* before = NoteOfInput(rounded_, instruction, 0);
  if (before != nullptr && GridOf(x) == before->grid && reads_[slot] == 1) {
    rounded_.insert_or_assign(slot, *before);
  }
}

std::optional<Value> IntegerFolding::LowerQuantize(Lowering& g, const Instruction& instruction,
                                                   const Node& node) {
  const std::optional<Grid> grid = GridOf(QuantizedBy(g, node));
  if (!grid || node.input(0).dtype != DType::kF32) return std::nullopt;
  if (const Quantized* x = NoteOfInput(quantized_, instruction, 0)) {
    const std::optional<Grid> before = GridOf(*x);
    if (before && x->stored.dtype == before->type) return Requantized(g, x->stored, *before, *grid);
  }
  const IntegerProduct* product = NoteOfInput(products_, instruction, 0);
  if (product == nullptr) return std::nullopt;
  const Slot slot = instruction.outputs[0];
  if (reads_[slot] == 1) rounded_.insert_or_assign(slot, RoundedProduct{*product, *grid});
  return product->Rounded(g, *grid);
}

std::optional<Value> IntegerFolding::LowerProduct(Lowering& g, const Instruction& instruction,
                                                  const Node& node) {
  const Quantized* x = NoteOfInput(quantized_, instruction, 0);
  const Quantized* w = NoteOfInput(quantized_, instruction, 1);
  if (x == nullptr || w == nullptr || node.has(kFusedEpsilon) || node.has(kFusedScale) ||
      node.has(kFusedShift)) {
    return std::nullopt;
  }
  const bool convolves = node.type() == "Conv", gemm = node.type() == "Gemm";
  std::optional<IntegerProduct> product = convolves ? IntegerProduct::OfConv(g, node, *x, *w)
                                          : gemm    ? GemmOfBytes(g, node, *x, *w)
                                                    : IntegerProduct::OfMatMul(g, *x, *w);
  if (!product) return std::nullopt;
  ProductEnding rest = gemm ? ProductEnding{} : FusedEnding(node);
  if (convolves && rest.bias && !product->AddToColumns(g, *rest.bias)) return std::nullopt;
  if (convolves || (rest.bias && product->Add(g, *rest.bias))) rest.bias.reset();
  if (rest.residual && product->Add(g, *rest.residual)) rest.residual.reset();
  const auto [function, least, most, scale, shift] = rest.activation;
  if (rest.bias || rest.residual || rest.activation.rescales() ||
      (function != Fn::kIdentity && function != Fn::kClip) || !product->Clip(least, most)) {
    return ApplyEnding(g, product->Reals(g), rest);
  }
  Keep(instruction, *product);
  return product->Reals(g);
}

std::optional<Value> IntegerFolding::LowerEnding(Lowering& g, const Instruction& instruction,
                                                 const Node& node) {
  const bool adds = node.type() == "Add", binary = adds || node.type() == "Mul";
  for (size_t own = 0; own < (binary ? 2 : 1); ++own) {
    const RoundedProduct* rounded = NoteOfInput(rounded_, instruction, own);
    const Quantized* other = NoteOfInput(quantized_, instruction, 1 - own);
    if (adds && rounded != nullptr && other != nullptr && node.input(own).dtype == DType::kF32) {
      IntegerProduct sum = rounded->product;
      if (!sum.AddAfterRounding(rounded->grid, *other)) continue;
      Keep(instruction, std::move(sum));
      return std::nullopt;
    }
    const IntegerProduct* before = NoteOfInput(products_, instruction, own);
    // The sums of ConvInteger and MatMulInteger are real numbers only after a Cast.
    if (before == nullptr || (node.input(own).dtype == DType::kS32) != (node.type() == "Cast"))
      continue;
    IntegerProduct product = *before;
    bool fits = node.type() == "Cast" && node.Type("to") == DType::kF32;
    if (binary)
      fits = adds ? product.Add(g, node.input(1 - own)) : product.Multiply(g, node.input(1 - own));
    if (const auto bounds = ClipBoundsOf(node)) fits = product.Clip(bounds->first, bounds->second);
    if (!fits) continue;
    Keep(instruction, product);
    return product.adds_after_rounding() ? std::nullopt : std::optional(product.Reals(g));
  }
  return std::nullopt;
}

std::optional<Values> IntegerFolding::LowerOnStored(Lowering& g, const Instruction& instruction,
                                                    const Node& node) {
  const Quantized* x = NoteOfInput(quantized_, instruction, 0);
  if (x == nullptr || x->scale.rank() > 0 || x->zero_point.rank() > 0) return std::nullopt;
  std::vector<std::optional<Value>> inputs = node.optional_inputs();
  inputs[0] = x->stored;
  for (size_t i = 1; i < inputs.size() && node.type() == "Concat"; ++i) {
    const Quantized* part = NoteOfInput(quantized_, instruction, i);
    if (part == nullptr || !GridOf(*x) || GridOf(*part) != GridOf(*x) ||
        part->stored.dtype != x->stored.dtype) {
      return std::nullopt;
    }
    inputs[i] = part->stored;
  }
  std::optional<Values> results = OnStored(g, OperatorOf(instruction), node.With(inputs), *x);
  if (!results || GivesIndices(node)) return results;
  for (size_t i = 0; i < std::min(results->size(), instruction.outputs.size()); ++i) {
    const Quantized y{(*results)[i], x->scale, x->zero_point};
    if (node.has_output(i)) quantized_.insert_or_assign(instruction.outputs[i], y);
    (*results)[i] = Dequantize(g, y);
  }
  return results;
}

}  // namespace opserve::onnx
