// The operators that work along axes.
#include "import/onnx/ops/reductions.h"

#include "import/tflite/fixed_point.h"

namespace opserve::tflite {
namespace {

// A list of axes may be one number.
Slot AxesOf(Step& s) { return s.Emit("Reshape", {s.Stored(1), s.Ints({-1})}); }

void FindIndex(const char* type, Step& s) {
  const auto lower = [type](Lowering& g, const Node& node) {
    return LowerAs(g, type, {node.input(0)},
                   {MakeInt("axis", node.IntOf(1)), MakeInt("keepdims", 0)})[0];
  };
  s.GiveStored(Converted(s, s.Compute({s.Real(0), s.Stored(1)}, lower, type)));
}

void Softmax(Step& s) {
  Slot x = s.Real(0);
  if (const auto beta = s.options().Number<float>(0); beta != 1) {
    x = s.Emit("Mul", {x, s.Constant(Tensor::Of<float>({}, {beta}))});
  }
  s.Give(s.Emit("Softmax", {x}));
}

Value UnitLength(Lowering& g, const Node& node) {
  const Value length = onnx::Reduce(g, onnx::Aggregate::kL2, node.input(0), {-1}, true);
  return g.Map(Fn::kDiv, {node.input(0), g.Map(Fn::kMax, {length, 1e-6})});
}

void TopK(Step& s) {
  const std::vector<Slot> top = s.EmitMany("TopK", {s.Real(0), s.Stored(1)}, 2, {});
  s.Give(top[0]);
  s.GiveStored(Converted(s, top[1], 1), 1);
}

}  // namespace

void AddReductions(Translators& table) {
  const std::map<std::string, std::string> reductions{
      {"MEAN", "ReduceMean"},      {"SUM", "ReduceSum"},        {"REDUCE_PROD", "ReduceProd"},
      {"REDUCE_MAX", "ReduceMax"}, {"REDUCE_ANY", "ReduceMax"}, {"REDUCE_MIN", "ReduceMin"},
      {"REDUCE_ALL", "ReduceMin"}};
  for (const auto& [name, type] : reductions) {
    table[name] = [type = type](Step& s) {
      if (type == "ReduceMean" && AverageBytes(s)) return;
      s.Give(
          s.Emit(type, {s.Real(0), AxesOf(s)},
                 {MakeInt("keepdims", s.options().Code(0)), MakeInt("noop_with_empty_axes", 1)}));
    };
  }
  table["ARG_MAX"] = std::bind_front(FindIndex, "ArgMax");
  table["ARG_MIN"] = std::bind_front(FindIndex, "ArgMin");
  table["SOFTMAX"] = Softmax;
  table["LOG_SOFTMAX"] = [](Step& s) { s.Give(s.Emit("LogSoftmax", {s.Real(0)})); };
  table["L2_NORMALIZATION"] = [](Step& s) {
    s.Give(s.Activated(s.Compute({s.Real(0)}, UnitLength), 0));
  };
  table["TOPK_V2"] = TopK;
  table["CUMSUM"] = [](Step& s) {
    s.Give(s.Emit(
        "CumSum", s.AllReal(),
        {MakeInt("exclusive", s.options().Code(0)), MakeInt("reverse", s.options().Code(1))}));
  };
}

}  // namespace opserve::tflite
