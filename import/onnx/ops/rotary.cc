// Rotary position embedding.
#include "import/onnx/operator_table.h"
#include "import/onnx/ops/attention.h"
#include "import/onnx/ops/indexing.h"

namespace opserve::onnx {
namespace {

Values LowerRotary(Lowering& g, const Node& node) {
  const Value& given = node.input(0);
  ExpectFloat("X", given);
  const Value x = InHeads(g, node, 0, "num_heads");
  const int64_t size = x.length(3), wanted = node.Int("rotary_embedding_dim", 0);
  const int64_t pairs = (wanted == 0 ? size : wanted) / 2;
  const auto angles = [&](size_t input, const char* name) {
    const Value& cache = node.input(input);
    const Value rows = node.has_input(3) ? Gather(g, cache, node.input(3), 0) : cache;
    ExpectType(name, rows, x.dtype);
    return Unsqueezed(Broadcast(rows, {x.length(0), x.length(2), pairs}), 1);
  };
  const Value cos = angles(1, "cos_cache"), sin = angles(2, "sin_cache");
  const bool interleaved = node.Int("interleaved", 0) != 0;
  const Value a = Sliced(x, 3, 0, pairs, interleaved ? 2 : 1);
  const Value b = Sliced(x, 3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  const auto mix = [&](Fn sum, const Value& of_a, const Value& of_b) {
    const Value y = g.Map(sum, {g.Map(Fn::kMul, {a, of_a}), g.Map(Fn::kMul, {b, of_b})});
    return Unsqueezed(y, interleaved ? 4 : 3);
  };
  const Value both =
      g.Concat({mix(Fn::kSub, cos, sin), mix(Fn::kAdd, sin, cos)}, interleaved ? 4 : 3);
  const Value turned = g.Reshape(both, {x.length(0), x.length(1), x.length(2), 2 * pairs});
  const Value y = g.Concat({turned, Sliced(x, 3, 2 * pairs, size - 2 * pairs)}, 3);
  return {given.rank() == 3 ? WithoutHeads(g, y) : y};
}

}  // namespace

void AddRotaryOperators(OperatorTable& table) {
  table["RotaryEmbedding"] = {LowerRotary, {"interleaved", "num_heads", "rotary_embedding_dim"}};
}

}  // namespace opserve::onnx
