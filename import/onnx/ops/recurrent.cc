// RNN, GRU and LSTM. One product takes the inputs of all steps, and then the steps are unrolled.
#include <deque>

#include "absl/strings/match.h"
#include "core/printable.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/ops/activations.h"
#include "import/onnx/ops/products.h"

namespace opserve::onnx {
namespace {

using GateFunction = std::function<Value(const Value&)>;

// One direction of a node.
struct Cell {
  Lowering& g;
  const Node& node;
  int64_t direction;
  int64_t hidden;
  Value r;       // [hidden, gates * hidden]
  Value r_bias;  // [gates * hidden]
  std::span<const GateFunction> functions;

  Value Gates(const Value& all, int64_t first, int64_t count = 1) const {
    return Sliced(all, -1, first * hidden, count * hidden);
  }
  // x + h R + bias, for some of the gates.
  Value Sums(const Value& x, const Value& h, int64_t first, int64_t count) const {
    return MatMul(g, h, Gates(r, first, count),
                  {.bias = Gates(r_bias, first, count), .residual = Gates(x, first, count)});
  }
  Value Activated(size_t function, const Value& x) const {
    if (!node.has("clip")) return functions[function](x);
    const double limit = node.Float("clip");
    return functions[function](g.Map(Fn::kClip, {x, -limit, limit}));
  }
  Value Add(const Value& a, const Value& b) const { return g.Map(Fn::kAdd, {a, b}); }
  Value Mul(const Value& a, const Value& b) const { return g.Map(Fn::kMul, {a, b}); }
};

// Each gives the next states from the product of one step's input and the states before.
Values RnnStep(const Cell& cell, const Value& x, const Values& states) {
  return {cell.Activated(0, cell.Sums(x, states[0], 0, 1))};
}

Values GruStep(const Cell& cell, const Value& x, const Values& states) {
  const Value& h = states[0];
  const Value gates = cell.Activated(0, cell.Sums(x, h, 0, 2));
  const Value update = cell.Gates(gates, 0), reset = cell.Gates(gates, 1);
  Value sum;
  if (cell.node.Int("linear_before_reset", 0) != 0) {
    const Value linear =
        MatMul(cell.g, h, cell.Gates(cell.r, 2), {.bias = cell.Gates(cell.r_bias, 2)});
    sum = cell.Add(cell.Gates(x, 2), cell.Mul(reset, linear));
  } else {
    sum = cell.Sums(x, cell.Mul(reset, h), 2, 1);
  }
  const Value fresh = cell.Mul(cell.g.Map(Fn::kSub, {1.0, update}), cell.Activated(1, sum));
  return {cell.Add(fresh, cell.Mul(update, h))};
}

Values LstmStep(const Cell& cell, const Value& x, const Values& states) {
  enum Gate { kInput, kOutput, kForget, kCandidate };
  const Value sums = cell.Sums(x, states[0], 0, 4);
  const auto gate = [&](Gate which, const Value& memory) {
    Value sum = cell.Gates(sums, which);
    if (cell.node.has_input(7)) {
      const Value peepholes = Sliced(cell.node.input(7), 0, cell.direction, 1);
      sum = cell.Add(sum, cell.Mul(cell.Gates(peepholes, which), memory));
    }
    return cell.Activated(0, sum);
  };
  const Value input = gate(kInput, states[1]);
  const Value forget = cell.node.Int("input_forget", 0) != 0 ? cell.g.Map(Fn::kSub, {1.0, input})
                                                             : gate(kForget, states[1]);
  const Value memory = cell.Add(cell.Mul(forget, states[1]),
                                cell.Mul(input, cell.Activated(1, cell.Gates(sums, kCandidate))));
  return {cell.Mul(gate(kOutput, memory), cell.functions[2](memory)), memory};
}

struct CellKind {
  int64_t gates;
  size_t states;
  std::vector<std::string> activations;  // The defaults.
  Values (*step)(const Cell&, const Value&, const Values&);
};

// Those of all directions. Each takes as many alphas and betas as it has parameters.
std::vector<GateFunction> GateFunctionsOf(Lowering& g, const Node& node, const CellKind& kind,
                                          int64_t directions) {
  const size_t count = kind.activations.size() * directions;
  std::vector<std::string> names = node.Strings("activations");
  if (!names.empty() && names.size() < count) Refuse("it needs ", count, " activations");
  for (size_t i = names.size(); i < count; ++i)
    names.push_back(kind.activations[i % kind.activations.size()]);
  std::array lists{node.Floats("activation_alpha"), node.Floats("activation_beta")};
  std::vector<GateFunction> functions;
  for (const std::string& name : names) {
    const auto found = std::ranges::find_if(NamedActivations(), [&](const auto& entry) {
      return absl::EqualsIgnoreCase(entry.first, name);
    });
    if (found == NamedActivations().end())
      Unsupported("unsupported: the activation ", Printable(name));
    std::array<double, 2> given{};
    for (size_t i = 0; i < found->second.parameters.size(); ++i) {
      given[i] = lists[i].empty() ? found->second.parameters[i].second : lists[i].front();
      if (!lists[i].empty()) lists[i].erase(lists[i].begin());
    }
    functions.emplace_back([&g, found, given](const Value& x) {
      return found->second.apply(g, x, given[0], given[1]);
    });
  }
  return functions;
}

// Gives the outputs [steps, batch, hidden], and then the last states.
Values Unrolled(const Cell& cell, const CellKind& kind, const Value& products, Values states,
                bool backwards) {
  Lowering& g = cell.g;
  const int64_t steps = products.length(0);
  std::deque<Value> outputs{g.Full(products.dtype, {0, products.length(1), cell.hidden}, 0.0)};
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t t = backwards ? steps - 1 - i : i;
    Values next = kind.step(cell, Squeezed(Sliced(products, 0, t, 1), 0), states);
    Value output = next[0];
    if (cell.node.has_input(4)) {
      const Value running =
          g.Map(Fn::kLess, {static_cast<double>(t), Unsqueezed(cell.node.input(4), 1)});
      output = g.Map(Fn::kWhere, {running, output, 0.0});
      for (size_t s = 0; s < next.size(); ++s)
        next[s] = g.Map(Fn::kWhere, {running, next[s], states[s]});
    }
    outputs.insert(backwards ? outputs.begin() : outputs.end(), Unsqueezed(output, 0));
    states = std::move(next);
  }
  states.insert(states.begin(), g.Concat({outputs.begin(), outputs.end()}, 0));
  return states;
}

Values LowerRecurrent(Lowering& g, const Node& node, const CellKind& kind) {
  const size_t way = node.Choice("direction", {"forward", "reverse", "bidirectional"});
  const int batch_axis = node.Int("layout", 0) != 0 ? 0 : 1;
  ExpectFloat("X", node.input(0));
  ExpectRank("X", node.input(0), 3, 3);
  ExpectRank("R", node.input(2), 3, 3);
  const Value x = AxisMoved(node.input(0), batch_axis, 1);
  const int64_t directions = way == 2 ? 2 : 1, batch = x.length(1);
  const int64_t hidden = node.input(2).length(2), width = kind.gates * hidden;
  // An absent one is zeros.
  const auto operand = [&](size_t input, const char* name, const Shape& shape) {
    if (!node.has_input(input)) return g.Full(x.dtype, shape, 0.0);
    ExpectShape(name, node.input(input), shape);
    ExpectType(name, node.input(input), x.dtype);
    return node.input(input);
  };
  const Value w = operand(1, "W", {directions, width, x.length(2)});
  const Value r = operand(2, "R", {directions, width, hidden});
  const Value biases = operand(3, "B", {directions, 2 * width});
  if (node.has_input(4)) ExpectShape("sequence_lens", node.input(4), {batch});
  operand(7, "P", {directions, 3 * hidden});
  const Shape state_shape =
      batch_axis == 0 ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  const std::vector<GateFunction> functions = GateFunctionsOf(g, node, kind, directions);

  std::vector<Values> parts(1 + kind.states);  // For each output, those of the directions.
  for (int64_t d = 0; d < directions; ++d) {
    const auto own = [&](const Value& all) { return Squeezed(Sliced(all, 0, d, 1), 0); };
    const Cell cell{g,
                    node,
                    d,
                    hidden,
                    Transposed(own(r), {1, 0}),
                    Sliced(own(biases), 0, width, width),
                    std::span(functions).subspan(d * kind.activations.size())};
    Values states;
    for (size_t s = 0; s < kind.states; ++s) {
      states.push_back(
          own(AxisMoved(operand(5 + s, "an initial state", state_shape), batch_axis, 1)));
    }
    const Value products =
        MatMul(g, x, Transposed(own(w), {1, 0}), {.bias = Sliced(own(biases), 0, 0, width)});
    const Values results = Unrolled(cell, kind, products, states, way == 1 || d == 1);
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(Unsqueezed(results[i], -3));
  }
  Values outputs;
  for (const Values& both : parts) {
    const Value y = g.Concat(both, -3);
    outputs.push_back(batch_axis == 0 ? AxisMoved(y, -2, 0) : y);
  }
  return outputs;
}

Operator Recurrent(const CellKind& kind, std::vector<std::string> attributes) {
  attributes.insert(attributes.end(), {"activation_alpha", "activation_beta", "activations", "clip",
                                       "direction", "hidden_size", "layout"});
  return {[kind](Lowering& g, const Node& node) { return LowerRecurrent(g, node, kind); },
          attributes};
}

}  // namespace

void AddRecurrentOperators(OperatorTable& table) {
  table["RNN"] = Recurrent({1, 1, {"Tanh"}, RnnStep}, {});
  table["GRU"] = Recurrent({3, 1, {"Sigmoid", "Tanh"}, GruStep}, {"linear_before_reset"});
  table["LSTM"] = Recurrent({4, 2, {"Sigmoid", "Tanh", "Tanh"}, LstmStep}, {"input_forget"});
}

}  // namespace opserve::onnx
