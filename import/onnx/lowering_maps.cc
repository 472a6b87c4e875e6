// The steps of a lowering that compute each element from those at the same place.
#include <algorithm>

#include "import/onnx/lowering.h"
#include "import/onnx/refusal.h"
#include "import/onnx/shape_arithmetic.h"
#include "import/onnx/storage.h"
#include "kernels/ops/map/expression.h"

namespace opserve::onnx {
namespace {

bool GivesTruth(Fn function) {
  return function == Fn::kNot || function == Fn::kIsNan ||
         (function >= Fn::kEqual && function <= Fn::kXor);
}

DType TypeToComputeIn(Fn function, std::vector<DType> types) {
  const auto any = [&](auto test) { return std::ranges::any_of(types, test); };
  if (std::ranges::count(types, DType::kF64) > 0) return DType::kF64;
  if (function >= Fn::kFloor || any(IsFloat) || !any(IsInteger)) return DType::kF32;
  return std::ranges::count(types, DType::kU64) > 0 ? DType::kU64 : DType::kS64;
}

Scalar NumberIn(DType computes_in, double number) {
  if (IsFloat(computes_in)) return number;
  return number >= 0x1p63 ? INT64_MAX : number > -0x1p63 ? static_cast<int64_t>(number) : INT64_MIN;
}

// An axis along which no operand moves is computed once. Gives the shape that is left.
Shape DropRepeats(std::vector<Value>& tensors) {
  for (int axis = 0; axis < tensors[0].rank(); ++axis) {
    if (std::ranges::any_of(tensors, [&](const Value& x) { return x.view.strides[axis] != 0; })) {
      continue;
    }
    for (Value& x : tensors) x.view.shape[axis] = 1;
  }
  return tensors[0].shape();
}

int64_t DistinctElements(const Value& x) {
  int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis)
    count *= x.view.strides[axis] == 0 ? 1 : x.length(axis);
  return count;
}

// The number that fills all of x, if the host has it.
std::optional<Scalar> OnlyNumberOf(const Value& x) {
  if (!x.storage->contents || DistinctElements(x) != 1) return std::nullopt;
  return Value{x.dtype, {{}, {}, x.view.offset}, x.storage}.Contents()[0];
}

// A map before its operands have become steps.
struct MapCall {
  Fn function;
  DType computes_in;
  std::vector<std::optional<Scalar>> numbers;  // For each operand. The others are tensors.
  std::vector<Value> tensors;                  // They have the shape of y.
  TensorSpec y;

  std::optional<Tensor> OnHost() const {
    if (y.elements() > MostKnown(y.dtype) || !std::ranges::all_of(tensors, &Value::known))
      return {};
    std::vector<std::vector<Scalar>> operands;
    operands.reserve(numbers.size());
    auto tensor = tensors.begin();
    for (const std::optional<Scalar>& number : numbers) {
      operands.push_back(number ? std::vector(y.elements(), *number) : (tensor++)->Contents());
    }
    return ComputeOnHost(function, computes_in, operands, y);
  }

  // With the axes of y in this order.
  Expression ExpressionIn(const std::vector<int>& order) const {
    Expression e{{y.dtype, tensors[0].view.Transposed(order).shape}, computes_in, {}, {}};
    for (const std::optional<Scalar>& number : numbers) {
      const int next = static_cast<int>(e.views.size());
      e.steps.push_back(number ? Expression::Step::Number(*number) : Expression::Step::Read(next));
      if (!number) e.views.push_back(tensors[next].view.Transposed(order));
    }
    const int last = static_cast<int>(numbers.size()) - 1;
    if (function != Fn::kIdentity) {
      e.steps.push_back(Expression::Step::Function(function, {0, std::min(1, last), last}));
    }
    return e;
  }
};

}  // namespace

Value Lowering::Map(Fn function, const std::vector<Term>& operands, std::optional<DType> type) {
  Shape shape;
  std::vector<DType> types;
  for (const Term& operand : operands) {
    if (const auto* x = std::get_if<Value>(&operand)) {
      shape = BroadcastShape(shape, x->shape());
      types.push_back(x->dtype);
    }
  }
  const TensorSpec y{type.value_or(GivesTruth(function) ? DType::kBool : types.back()), shape};
  if (y.elements() == 0) return Full(y.dtype, shape, int64_t{0});
  types.push_back(y.dtype);

  MapCall call{function, TypeToComputeIn(function, types), {}, {}, y};
  size_t tensors_left = types.size() - 1;
  for (const Term& operand : operands) {
    const auto* x = std::get_if<Value>(&operand);
    if (x == nullptr) {
      call.numbers.emplace_back(NumberIn(call.computes_in, std::get<double>(operand)));
      continue;
    }
    const bool needed = --tensors_left == 0 && call.tensors.empty();  // A launch has an operand.
    if (!call.numbers.emplace_back(needed ? std::nullopt : OnlyNumberOf(*x))) {
      call.tensors.push_back(Broadcast(*x, shape));
    }
  }
  call.y.shape = DropRepeats(call.tensors);
  if (std::optional<Tensor> known = call.OnHost())
    return Broadcast(Literal(*std::move(known)), shape);

  const auto weight = [](const Value& x) { return std::pair(DistinctElements(x), !x.constant()); };
  const std::vector<int> order = std::ranges::max(call.tensors, {}, weight).view.Order();
  for (size_t i = 0; !call.ExpressionIn(order).Fits(); ++i) {
    Value& x = call.tensors[i];
    x = Dense({x.dtype, x.view.Transposed(order), x.storage});
    x.view = x.view.Transposed(InverseOf(order));
  }
  Value result = RunOnViews(MakeExpressionOp(call.ExpressionIn(order)),
                            {call.tensors.begin(), call.tensors.end()})[0];
  result.view = result.view.Transposed(InverseOf(order));
  return Broadcast(result, shape);
}

Value Lowering::Cast(const Value& x, DType type) {
  return x.dtype == type ? x : Map(Fn::kIdentity, {x}, type);
}

Value Lowering::CastForOneReader(const Value& x, DType type) {
  shares_nodes_ = false;
  Value cast = Cast(x, type);
  shares_nodes_ = true;
  return cast;
}

}  // namespace opserve::onnx
