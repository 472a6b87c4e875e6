// The operator Attention, and the attention that fusion finds.
#include "import/onnx/ops/attention.h"

#include <cmath>

#include "import/onnx/operator_table.h"
#include "import/onnx/ops/products.h"
#include "import/onnx/ops/softmax.h"
#include "kernels/ops/attention/attention.h"

namespace opserve::onnx {
namespace {

constexpr double kMasked = -INFINITY;

Value WithoutNans(Lowering& g, const Value& x) {
  return g.Map(Fn::kWhere, {g.Map(Fn::kIsNan, {x}), 0.0, x});
}

// softmax(scale * q kt + mask) v in one launch, if the kernel takes these operands. Whether it does
// must not depend on the lengths of the sequences, or new ones would need other programs.
std::optional<Value> InOneLaunch(Lowering& g, const Value& q, const Value& kt, const Value& v,
                                 const std::optional<Value>& mask, float scale, bool clear_nans) {
  if (std::min({q.rank(), kt.rank(), v.rank()}) < 2 || kt.dtype != q.dtype || v.dtype != q.dtype ||
      (mask && mask->dtype != q.dtype) || q.length(-1) != kt.length(-2) ||
      kt.length(-1) != v.length(-2) || !SuitsAttention(q.dtype, q.length(-1), v.length(-1))) {
    return std::nullopt;
  }
  const auto outer = [](const Value& x) { return Shape(x.shape().begin(), x.shape().end() - 2); };
  const Shape heads = BroadcastShape(BroadcastShape(outer(q), outer(kt)), outer(v));
  const auto shape = [&](int64_t rows, int64_t columns) {
    Shape whole = heads;
    whole.insert(whole.end(), {rows, columns});
    return whole;
  };
  const Shape scores = shape(q.length(-2), kt.length(-1));
  if (std::ranges::count(scores, 0) > 0 || std::ssize(heads) > ATTENTION_OUTER_AXES ||
      (mask && BroadcastShape(scores, mask->shape()) != scores)) {
    return std::nullopt;
  }
  const auto view = [&](const Value& x) {
    return Broadcast(x, shape(x.length(-2), x.length(-1))).view;
  };
  Attending attending{view(q), view(kt), view(v), std::nullopt, scale, clear_nans};
  if (mask) attending.mask = Broadcast(*mask, scores).view;
  Value y = g.RunOnViews(MakeAttentionOp(attending), {q, kt, v, mask})[0];
  return heads.empty() ? y : AxisMoved(y, 1, -2);
}

// Whether Where(condition, value, weights) only clears whole rows.
bool ClearsRows(const Value& condition, const Value& value) {
  return (condition.rank() == 0 || condition.length(-1) == 1) && value.elements() == 1 &&
         value.rank() <= 1 && value.known() && ToDouble(value.Contents()[0]) == 0;
}

// Q or Kt. If its factor is a number, that goes into `scale`.
Value WithFactor(Lowering& g, const Node& node, size_t input, float& scale) {
  const Value& x = node.input(input);
  const std::optional<Value> factor = node.optional_input(kAttendFactors + input);
  if (!factor) return x;
  ExpectFloat("a factor of the scores", *factor);
  if (factor->known() && factor->elements() == 1 && factor->rank() <= x.rank()) {
    const auto both = static_cast<float>(scale * ToDouble(factor->Contents()[0]));
    if (std::isnormal(both)) {
      scale = both;
      return x;
    }
  }
  return g.Map(Fn::kMul, {x, *factor}, x.dtype);
}

Values LowerFusedAttention(Lowering& g, const Node& node) {
  // The pattern may have had casts.
  DType type = node.input(2).dtype;
  ExpectFloat("V", node.input(2));
  for (const size_t i : {0, 1, 3}) {
    if (node.has_input(i) && node.input(i).dtype != type) type = RealType(node.input(2));
  }
  float scale = node.Float("scale");
  const Value q = g.Cast(WithFactor(g, node, 0, scale), type);
  const Value kt = g.Cast(WithFactor(g, node, 1, scale), type), v = g.Cast(node.input(2), type);
  std::optional<Value> mask = node.optional_input(3);
  if (mask) mask = g.Cast(*mask, type);
  const auto replaced = [&](const Value& x) {
    return node.has_input(4) ? g.Map(Fn::kWhere, {node.input(4), node.input(5), x}) : x;
  };
  const bool clear_nans = node.has("clear_nans");
  const int64_t axis = node.Int("axis");
  if ((axis == -1 || axis == std::max({q.rank(), kt.rank(), mask ? mask->rank() : 0}) - 1) &&
      (!node.has_input(4) || ClearsRows(node.input(4), node.input(5)))) {
    if (auto y = InOneLaunch(g, q, kt, v, mask, scale, clear_nans)) {
      return {g.Cast(replaced(*y), node.input(2).dtype)};
    }
  }
  const Value scores = MatMul(g, q, kt, {.scale = scale, .residual = mask});
  const Value weights = replaced(SoftmaxOfOpset(g, scores, axis, node.opset()));
  return {
      g.Cast(MatMul(g, clear_nans ? WithoutNans(g, weights) : weights, v), node.input(2).dtype)};
}

// Whether each query may see each key, by their positions. Nothing if all may.
std::optional<Value> VisibleKeys(Lowering& g, const Node& node, const Shape& scores) {
  const Value keys = g.Iota(scores[3]);
  std::optional<Value> visible;
  const auto require = [&](const Value& condition) {
    visible = visible ? g.Map(Fn::kAnd, {*visible, condition}) : condition;
  };
  Term first_query = node.has_input(4) ? static_cast<double>(node.input(4).length(2)) : 0.0;
  if (node.has_input(6)) {
    const Value filled = g.Reshape(g.Cast(node.input(6), DType::kS64), {scores[0], 1, 1, 1});
    first_query = g.Map(Fn::kSub, {filled, static_cast<double>(scores[2])});
    require(g.Map(Fn::kLess, {keys, filled}));
  }
  const Value queries = g.Map(Fn::kAdd, {Unsqueezed(g.Iota(scores[2]), 1), first_query});
  const int64_t left = node.Int("left_window_size", -1);
  const int64_t right = node.Int("is_causal", 0) != 0 ? 0 : node.Int("right_window_size", -1);
  const auto within = [&](const Value& later, const Value& earlier, int64_t distance) {
    require(g.Map(Fn::kLessOrEqual,
                  {g.Map(Fn::kSub, {later, earlier}), static_cast<double>(distance)}));
  };
  if (left >= 0) within(queries, keys, left);
  if (right >= 0) within(keys, queries, right);
  return visible;
}

// What is added to the scores.
std::optional<Value> MaskOf(Lowering& g, const Node& node, const Shape& scores, DType type) {
  std::optional<Value> mask = node.optional_input(3);
  if (mask) {
    ExpectRank("attn_mask", *mask, 1, 4);
    mask = mask->dtype == DType::kBool ? g.Map(Fn::kWhere, {*mask, 0.0, kMasked}, type)
                                       : g.Cast(*mask, type);
    Shape rest = mask->shape();
    rest.back() = std::max<int64_t>(scores[3] - rest.back(), 0);
    if (mask->length(-1) != 1 || node.opset() > 23)
      mask = g.Concat({*mask, g.Full(type, rest, kMasked)}, -1);
  }
  if (const std::optional<Value> visible = VisibleKeys(g, node, scores)) {
    mask = g.Map(Fn::kWhere, {*visible, mask ? Term(*mask) : 0.0, kMasked}, type);
  }
  return mask ? std::optional(Broadcast(*mask, scores)) : std::nullopt;
}

Values LowerAttention(Lowering& g, const Node& node) {
  const Value q = InHeads(g, node, 0, "q_num_heads");
  ExpectFloat("Q", q);
  const auto with_past = [&](size_t input, size_t past) {
    const Value now = InHeads(g, node, input, "kv_num_heads");
    return node.has_input(past) ? g.Concat({node.input(past), now}, 2) : now;
  };
  const Value k = with_past(1, 4), v = with_past(2, 5);
  const int64_t batch = q.length(0), heads = q.length(1), shared = k.length(1), rows = q.length(2);
  if (shared == 0 || heads % shared != 0) {
    Refuse("the ", heads, " heads of Q are no multiple of the ", shared, " of K");
  }
  ExpectShape("K", k, {batch, shared, k.length(2), q.length(3)});
  ExpectShape("V", v, {batch, shared, k.length(2), v.length(3)});
  const Shape scores{batch, heads, rows, k.length(2)};
  const auto grouped = [&](const Value& x) {
    return g.Reshape(x, {batch, shared, heads / shared, rows, x.length(3)});
  };
  const auto output = [&](const Value& y) {
    const Value in_heads = g.Cast(g.Reshape(y, {batch, heads, rows, v.length(3)}), q.dtype);
    return node.input(0).rank() == 3 ? WithoutHeads(g, in_heads) : in_heads;
  };
  std::optional<Value> mask = MaskOf(g, node, scores, q.dtype);
  if (mask) mask = grouped(*mask);
  const Value kt = AxisMoved(Unsqueezed(k, 2), -1, -2);
  const float scale = node.Float("scale", 1 / std::sqrt(static_cast<float>(q.length(3))));
  const double cap = node.Float("softcap", 0);
  if (cap <= 0 && !node.has_output(3)) {
    if (auto y = InOneLaunch(g, grouped(q), kt, Unsqueezed(v, 2), mask, scale, mask.has_value())) {
      return {output(*y), k, v};
    }
  }

  const auto real = [&](const Value& x) { return g.Cast(x, RealType(q)); };
  Values stages(2, MatMul(g, real(grouped(q)), real(kt), {.scale = scale}));
  if (cap > 0)
    stages[1] = g.Map(Fn::kMul, {g.Map(Fn::kTanh, {g.Map(Fn::kDiv, {stages[0], cap})}), cap});
  stages.push_back(mask ? g.Map(Fn::kAdd, {*mask, stages[1]}) : stages[1]);
  stages.push_back(Softmax(g, stages[2], -1));
  if (mask) stages[3] = WithoutNans(g, stages[3]);
  const int64_t shown = node.Int("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3)
    Refuse("qk_matmul_output_mode is ", shown, "; it must be from 0 to 3");
  return {output(MatMul(g, stages[3], real(Unsqueezed(v, 2)))), k, v,
          g.Cast(g.Reshape(stages[shown], scores), q.dtype)};
}

}  // namespace

Value InHeads(Lowering& g, const Node& node, size_t input, absl::string_view heads) {
  const Value& x = node.input(input);
  ExpectRank(absl::StrCat("input ", input + 1), x, 3, 4);
  if (x.rank() == 4) return x;
  const int64_t count = node.Int(heads);
  if (count < 1 || x.length(2) % count != 0) {
    Refuse(heads, " is ", count, "; it must divide the last axis of ", ToString(x.shape()));
  }
  return AxisMoved(g.Reshape(x, {x.length(0), x.length(1), count, x.length(2) / count}), 2, 1);
}

Value WithoutHeads(Lowering& g, const Value& x) {
  return g.Reshape(AxisMoved(x, 1, 2), {x.length(0), x.length(2), x.length(1) * x.length(3)});
}

void AddAttentionOperators(OperatorTable& table) {
  table["Attention"] = {
      LowerAttention,
      {"is_causal", "kv_num_heads", "left_window_size", "q_num_heads", "qk_matmul_output_mode",
       "right_window_size", "scale", "softcap", "softmax_precision"}};
  table["opserve.Attend"] = {.lower = LowerFusedAttention, .fused = true};
}

}  // namespace opserve::onnx
