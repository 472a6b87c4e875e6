// Einsum, as views, sums and matrix products.
#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/ops/products.h"
#include "import/onnx/ops/reductions.h"

namespace opserve::onnx {
namespace {

// The axes of an ellipsis get digits for labels, which sort before the letters.
constexpr std::string_view kEllipsisLabels = "0123456789";

// A label for each axis, with `spare` axes for an ellipsis.
std::string LabelsOf(const std::string& term, int64_t spare) {
  const size_t dots = term.find("...");
  std::string labels = term;
  if (dots != std::string::npos) labels.erase(dots, 3);
  if (!std::ranges::all_of(labels, absl::ascii_isalpha)) {
    Refuse("the equation's term \"", Printable(term), "\" may only have letters and one ellipsis");
  }
  if (dots == std::string::npos || spare <= 0) return labels;
  return labels.insert(dots, kEllipsisLabels.substr(kEllipsisLabels.size() - spare));
}

struct Equation {
  explicit Equation(const Node& node) {
    const std::vector<std::string> sides =
        absl::StrSplit(absl::StrReplaceAll(node.String("equation"), {{" ", ""}}), "->");
    inputs = absl::StrSplit(sides[0], ',');
    if (sides.size() > 2 || inputs.size() != node.input_count()) {
      Refuse("the equation must have a term for each of the ", node.input_count(), " inputs");
    }
    std::string all;
    int64_t ellipsis = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const int64_t spare = node.input(i).rank() - std::ssize(LabelsOf(inputs[i], 0));
      ellipsis = std::max(ellipsis, spare);
      all += inputs[i] = LabelsOf(inputs[i], spare);
      ExpectRank(absl::StrCat("input ", i + 1), node.input(i), static_cast<int>(inputs[i].size()),
                 static_cast<int>(inputs[i].size()));
    }
    std::ranges::sort(all);
    std::ranges::unique_copy(all, std::back_inserter(labels));
    std::ranges::copy_if(labels, std::back_inserter(output), [&](char label) {
      return absl::ascii_isdigit(label) || std::ranges::count(all, label) == 1;
    });
    if (sides.size() == 2) output = LabelsOf(sides[1], ellipsis);
    if (labels.size() > kMaxRank) Unsupported("the equation has more than ", kMaxRank, " labels");
  }

  std::vector<std::string> inputs;
  std::string output;
  std::string labels;  // Each once.
};

// x with an axis for each of `labels`. A label that it has twice takes the diagonal.
Value WithAllLabels(const Value& x, const std::string& own, const std::string& labels) {
  View view{Shape(labels.size(), 1), Shape(labels.size()), x.view.offset};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.length(axis) != x.shape()[own.find(own[axis])]) {
      Refuse("the axes of ", ToString(x.shape()), " that share a label differ in length");
    }
    view.shape[labels.find(own[axis])] = x.length(axis);
    view.strides[labels.find(own[axis])] += x.view.strides[axis];
  }
  return {x.dtype, view, x.storage};
}

// Sums over the axes that neither `kept` nor `other` has a use for.
Value SummedAlone(Lowering& g, const Value& x, const Shape& other, const std::vector<bool>& kept) {
  Shape axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!kept[axis] && x.length(axis) != 1 && other[axis] == 1) axes.push_back(axis);
  }
  return Reduce(g, Aggregate::kSum, x, axes, true);
}

// The product of a and b, summed over the axes that are not `kept`.
Value Contracted(Lowering& g, Value a, Value b, const std::vector<bool>& kept) {
  Shape shape = BroadcastShape(a.shape(), b.shape());
  a = SummedAlone(g, a, b.shape(), kept);
  b = SummedAlone(g, b, a.shape(), kept);
  enum Role { kMatrices, kRows, kDepth, kColumns };
  std::array<Shape, 4> axes;
  std::array<int64_t, 4> lengths{1, 1, 1, 1};
  for (int axis = 0; axis < a.rank(); ++axis) {
    const Role role = b.length(axis) == 1   ? kRows
                      : a.length(axis) == 1 ? kColumns
                      : kept[axis]          ? kMatrices
                                            : kDepth;
    axes[role].push_back(axis);
    lengths[role] *= (role == kColumns ? b : a).length(axis);
    if (!kept[axis]) shape[axis] = 1;
  }
  std::vector<int> order;
  for (const Shape& some : axes) order.insert(order.end(), some.begin(), some.end());
  const auto matrices = [&](const Value& x, Role first, Role second) {
    return g.Reshape(Transposed(x, {order.begin(), order.end()}),
                     {lengths[kMatrices], lengths[first], lengths[second]});
  };
  Value y = g.Reshape(MatMul(g, matrices(a, kRows, kDepth), matrices(b, kDepth, kColumns)),
                      View::Dense(shape).Transposed(order).shape);
  y.view = y.view.Transposed(InverseOf(order));
  return y;
}

Values LowerEinsum(Lowering& g, const Node& node) {
  const Equation equation(node);
  const std::string& labels = equation.labels;
  // The labels that the output has, or an input from `next` on.
  const auto needed = [&](size_t next) {
    std::string later = equation.output;
    for (; next < equation.inputs.size(); ++next) later += equation.inputs[next];
    std::vector<bool> kept;
    for (const char label : labels) kept.push_back(std::ranges::count(later, label) > 0);
    return kept;
  };
  Value y = WithAllLabels(node.input(0), equation.inputs[0], labels);
  for (size_t i = 1; i < node.input_count(); ++i) {
    y = Contracted(g, y, WithAllLabels(node.input(i), equation.inputs[i], labels), needed(i + 1));
  }
  y = SummedAlone(g, y, Shape(labels.size(), 1), needed(node.input_count()));

  std::vector<int> order;
  for (const char label : equation.output) {
    if (std::ranges::count(labels, label) != 1 || std::ranges::count(equation.output, label) != 1) {
      Refuse("each label of the equation's output must be there once, and in an input");
    }
    order.push_back(static_cast<int>(labels.find(label)));
  }
  y.view = y.view.Transposed(order);  // The axes that it leaves out have the length 1.
  return {y};
}

}  // namespace

void AddEinsumOperators(OperatorTable& table) { table["Einsum"] = {LowerEinsum, {"equation"}}; }

}  // namespace opserve::onnx
