#include "kernels/ops/map/expression.h"

#include <bit>

#include "kernels/common/planning.h"
#include "kernels/ops/map/chain.h"
#include "kernels/ops/map/params.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

using ExpressionStep = Expression::Step;

static_assert(static_cast<int>(DType::kBool) == MAP_BOOL &&
              static_cast<int>(DType::kU8) == MAP_U8 && static_cast<int>(DType::kS64) == MAP_S64 &&
              static_cast<int>(DType::kF16) == MAP_F16 && static_cast<int>(DType::kF64) == MAP_F64);
static_assert(sizeof(ExpressionParams) + (MAP_OPERANDS + 2) * sizeof(int64_t) <= 1024);

// Innermost first, and merged where the strides allow it. There is at least one.
std::vector<ExpressionAxis> MergedAxesOf(const View& view, int64_t jobs, int64_t job_stride) {
  std::vector<ExpressionAxis> axes;
  const auto add = [&](int64_t length, int64_t stride) {
    if (length == 1) return;
    if (!axes.empty() && axes.back().stride * axes.back().length.value == stride) {
      axes.back().length = DivisorOf(axes.back().length.value * length);
    } else {
      axes.push_back({DivisorOf(length), stride});
    }
  };
  for (int axis = view.rank() - 1; axis >= 0; --axis) add(view.shape[axis], view.strides[axis]);
  add(jobs, job_stride);
  if (axes.empty()) axes.push_back({DivisorOf(1), 0});
  return axes;
}

uint64_t BitsOfNumber(const Scalar& number, DType type) {
  if (type == DType::kF64) return std::bit_cast<uint64_t>(ToDouble(number));
  if (type == DType::kF32) {
    return std::bit_cast<uint32_t>(
        std::visit([](auto n) { return static_cast<float>(n); }, number));
  }
  const auto* negative = std::get_if<int64_t>(&number);
  return negative != nullptr ? *negative : std::get<uint64_t>(number);
}

uint32_t CodeOfStep(const ExpressionStep& step) {
  const auto [a, b, c] = step.arguments;
  switch (step.kind) {
    case ExpressionStep::Kind::kRead:
      return MAP_READ | step.operand << 8;
    case ExpressionStep::Kind::kNumber:
      return MAP_NUMBER;
    case ExpressionStep::Kind::kNarrow:
      return MAP_NARROW | a << 8 | static_cast<int>(step.type) << 16;
    default:
      return static_cast<int>(step.function) | a << 8 | b << 16 | c << 24;
  }
}

// The driver's own functions take long to compile, so only a second program has them.
bool CallsDriver(const ExpressionStep& step, DType type) {
  const Fn f = step.function;
  if (f == Fn::kPow || f == Fn::kMod || f == Fn::kFmod) return IsFloat(type);
  if (type == DType::kF64) return f >= Fn::kExp;
  return f == Fn::kLog || f == Fn::kSoftplus || f >= Fn::kSin;
}

class ExpressionOp : public ModelOp {
 public:
  explicit ExpressionOp(Expression expression) : expression_(std::move(expression)) {}

  const Expression& expression() const { return expression_; }

  absl::string_view name() const override { return "map"; }

  std::string Key() const override {
    KeyWriter key;
    key.Add(KeyOf(expression_.y, expression_.computes_in, expression_.views));
    for (const ExpressionStep& step : expression_.steps) key.Add(CodeOfStep(step), step.number);
    return key.Take();
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands&) const override {
    return std::vector{expression_.y};
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.y().elements()) *
            static_cast<double>(expression_.steps.size())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const DType type = expression_.computes_in;
    if (type == DType::kF64 && !device.f64) {
      return WithReason(absl::UnimplementedError("this device has no f64"), Reason::kUnsupported);
    }
    ExpressionParams params{};
    params.elements = call.y().elements() * call.jobs;
    params.y = {0, static_cast<uint32_t>(call.y().dtype),
                static_cast<uint32_t>(SizeOf(call.y().dtype)), 0, 0};
    bool rare = false;
    for (const ExpressionStep& step : expression_.steps) {
      params.numbers[params.step_count] = BitsOfNumber(step.number, type);
      params.steps[params.step_count++] = CodeOfStep(step);
      rare = rare || CallsDriver(step, type);
    }
    std::vector<BufferRef> buffers(MAP_OPERANDS, kNoBuffer);
    int64_t largest = params.elements;
    uint32_t axes = 0;
    for (int i = 0; i < std::ssize(expression_.views); ++i) {
      const View& view = expression_.views[i];
      const TensorSpec& x = *call.operands[i];
      const uint32_t first = axes;
      for (const ExpressionAxis& axis : MergedAxesOf(view, call.jobs, JobStride(call, i))) {
        params.axes[axes++] = axis;
      }
      params.operands[i] = {view.offset, static_cast<uint32_t>(x.dtype),
                            static_cast<uint32_t>(SizeOf(x.dtype)), first, axes - 1};
      buffers[i] = InputAt(i);
      largest = std::max({largest, x.elements(), JobStride(call, i) * call.jobs});
    }
    buffers.push_back(kY);

    // Unoptimized, a group of 256 items of a chain overflows the stack of PoCL's threads.
    ProgramBuilder program("ops/map/expression.cl", device, GroupSize(device, 128), largest);
    program.DefineType("T", type).Define("RARE", rare);
    const bool chain = !IsCpu(device) && type == DType::kF32 && RewriteAsChain(params);
    const int each = IsCpu(device) ? MAP_CPU_BLOCK : MAP_GPU_BLOCK * (chain ? MAP_CHAIN_BLOCKS : 1);
    LaunchPlan plan;
    plan.launches.push_back(program.Call(chain ? "chain" : "expression", std::move(buffers), params,
                                         CeilDiv(params.elements, each)));
    return plan;
  }

  OpPtr Inline(size_t operand, const Op& producer) const override {
    const auto* inner = dynamic_cast<const ExpressionOp*>(&producer);
    if (inner == nullptr) return nullptr;
    std::optional<Expression> both = Inlined(static_cast<int>(operand), inner->expression_);
    return both && both->Fits() ? MakeExpressionOp(*std::move(both)) : nullptr;
  }

 private:
  // The same, but for the order of the operands.
  Expression WithOperandLast(int operand) const {
    Expression e = expression_;
    std::rotate(e.views.begin() + operand, e.views.begin() + operand + 1, e.views.end());
    for (ExpressionStep& step : e.steps) {
      if (step.kind != ExpressionStep::Kind::kRead || step.operand < operand) continue;
      step.operand =
          step.operand == operand ? static_cast<int>(e.views.size()) - 1 : step.operand - 1;
    }
    return e;
  }

  std::optional<Expression> Inlined(int operand, Expression inner) const {
    const Expression& outer = expression_;
    const DType between = inner.y.dtype;
    // An operand is widened as it is read, through any view.
    if (inner.steps.size() == 1 && inner.views.size() == 1 && inner.views[0].dense() &&
        between == inner.computes_in && between == outer.computes_in) {
      return WithOperandLast(operand);
    }
    // A float cannot hold every integer.
    if (inner.computes_in != outer.computes_in || !outer.views[operand].dense() ||
        inner.y.elements() != outer.y.elements() ||
        (IsInteger(between) && IsFloat(outer.computes_in))) {
      return std::nullopt;
    }
    Expression both{outer.y, outer.computes_in, outer.views, std::move(inner.steps)};
    both.views.erase(both.views.begin() + operand);
    for (ExpressionStep& step : both.steps) step.operand += static_cast<int>(both.views.size());
    for (const View& view : inner.views) {
      std::optional<View> reshaped = view.Reshaped(outer.y.shape);
      if (!reshaped) return std::nullopt;
      both.views.push_back(*std::move(reshaped));
    }
    const auto last = [&] { return static_cast<int>(both.steps.size()) - 1; };
    if (between != both.computes_in) both.steps.push_back(ExpressionStep::Narrow(last(), between));
    const int result = last();
    std::vector<int> moved;  // Where each step of `outer` is now.
    for (ExpressionStep step : outer.steps) {
      if (step.kind == ExpressionStep::Kind::kRead && step.operand == operand) {
        moved.push_back(result);
        continue;
      }
      if (step.operand > operand) --step.operand;
      for (int& argument : step.arguments) argument = moved.empty() ? 0 : moved[argument];
      both.steps.push_back(step);
      moved.push_back(last());
    }
    return both;
  }

  const Expression expression_;
};

}  // namespace

bool Expression::Fits() const {
  size_t axes = 0;
  // The jobs may need an axis of their own.
  for (const View& view : views) axes += MergedAxesOf(view, 1, 0).size() + 1;
  return views.size() <= MAP_OPERANDS && steps.size() <= MAP_STEPS && axes <= MAP_AXES;
}

const Expression* ExpressionOf(const Op& op) {
  const auto* map = dynamic_cast<const ExpressionOp*>(&op);
  return map == nullptr ? nullptr : &map->expression();
}

OpPtr MakeExpressionOp(Expression expression) {
  return std::make_shared<ExpressionOp>(std::move(expression));
}

}  // namespace opserve
