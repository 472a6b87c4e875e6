// Arithmetic, logic, activations and casts.
#include "import/tflite/fixed_point.h"

namespace opserve::tflite {
namespace {

// One that has no options, and is this function of the real numbers of its inputs.
std::function<void(Step&)> Computed(const Step::Lower& lower) {
  return [lower](Step& s) { s.Give(s.Compute(s.AllReal(), lower)); };
}

Value FloorDivided(Lowering& g, const Node& node) {
  const Value& a = node.input(0);
  const Value& b = node.input(1);
  if (IsFloat(a.dtype)) return g.Map(Fn::kFloor, {g.Map(Fn::kDiv, {a, b})});
  return g.Map(Fn::kDiv, {g.Map(Fn::kSub, {a, g.Map(Fn::kMod, {a, b})}), b});
}

// A condition with one axis chooses whole rows.
Value Selected(Lowering& g, const Node& node) {
  const Value condition = onnx::AlongAxis(node.input(0), node.input(1), 0);
  return LowerAs(g, "Where", {condition, node.input(1), node.input(2)})[0];
}

void AddSameAsOnnx(Translators& table) {
  const std::map<std::string, std::string> plain{{"ABS", "Abs"},
                                                 {"ADD_N", "Sum"},
                                                 {"CEIL", "Ceil"},
                                                 {"COS", "Cos"},
                                                 {"ELU", "Elu"},
                                                 {"EQUAL", "Equal"},
                                                 {"EXP", "Exp"},
                                                 {"FLOOR", "Floor"},
                                                 {"FLOOR_MOD", "Mod"},
                                                 {"GREATER", "Greater"},
                                                 {"GREATER_EQUAL", "GreaterOrEqual"},
                                                 {"HARD_SWISH", "HardSwish"},
                                                 {"LESS", "Less"},
                                                 {"LESS_EQUAL", "LessOrEqual"},
                                                 {"LOG", "Log"},
                                                 {"LOGICAL_AND", "And"},
                                                 {"LOGICAL_NOT", "Not"},
                                                 {"LOGICAL_OR", "Or"},
                                                 {"LOGISTIC", "Sigmoid"},
                                                 {"MAXIMUM", "Max"},
                                                 {"MINIMUM", "Min"},
                                                 {"NEG", "Neg"},
                                                 {"POW", "Pow"},
                                                 {"PRELU", "PRelu"},
                                                 {"RELU", "Relu"},
                                                 {"ROUND", "Round"},
                                                 {"SELECT_V2", "Where"},
                                                 {"SIGN", "Sign"},
                                                 {"SIN", "Sin"},
                                                 {"SQRT", "Sqrt"},
                                                 {"TANH", "Tanh"}};
  for (const auto& [name, type] : plain) {
    table[name] = [type = type](Step& s) { s.Give(s.Emit(type, s.AllReal())); };
  }
  const std::map<std::string, std::string> activated{
      {"ADD", "Add"}, {"DIV", "Div"}, {"MUL", "Mul"}, {"SUB", "Sub"}};
  for (const auto& [name, type] : activated) {
    table[name] = [type = type](Step& s) {
      if (type == "Add" && AddBytes(s, 0)) return;
      s.Give(s.Activated(s.Emit(type, {s.Real(0), s.Real(1)}), 0));
    };
  }
}

}  // namespace

void AddElementwise(Translators& table) {
  AddSameAsOnnx(table);
  table["RELU6"] = [](Step& s) { s.Give(s.Clipped(s.Real(0), 0, 6)); };
  table["RELU_0_TO_1"] = [](Step& s) { s.Give(s.Clipped(s.Real(0), 0, 1)); };
  table["RELU_N1_TO_1"] = [](Step& s) { s.Give(s.Clipped(s.Real(0), -1, 1)); };
  table["LEAKY_RELU"] = [](Step& s) {
    s.Give(s.Emit("LeakyRelu", {s.Real(0)}, {MakeFloat("alpha", s.options().Number<float>(0))}));
  };
  table["GELU"] = [](Step& s) {
    s.Give(s.Emit("Gelu", {s.Real(0)},
                  {MakeString("approximate", s.options().Flag(0) ? "tanh" : "none")}));
  };
  table["NOT_EQUAL"] = [](Step& s) { s.Give(s.Emit("Not", {s.Emit("Equal", s.AllReal())})); };
  table["RSQRT"] = [](Step& s) { s.Give(s.Emit("Reciprocal", {s.Emit("Sqrt", {s.Real(0)})})); };
  table["SQUARE"] = [](Step& s) { s.Give(s.Emit("Mul", std::vector(2, s.Real(0)))); };
  table["SQUARED_DIFFERENCE"] = [](Step& s) {
    s.Give(s.Emit("Mul", std::vector(2, s.Emit("Sub", s.AllReal()))));
  };
  table["FLOOR_DIV"] = Computed(FloorDivided);
  table["SELECT"] = Computed(Selected);

  table["QUANTIZE"] = [](Step& s) { s.Give(s.Real(0)); };
  table["DENSIFY"] = [](Step& s) { s.GiveStored(s.Stored(0)); };
  table["DEQUANTIZE"] = [](Step& s) {
    s.Give(s.input(0).quantized() ? s.Real(0) : Converted(s, s.Stored(0)));
  };
  table["CAST"] = [](Step& s) { s.GiveStored(Converted(s, s.Stored(0))); };
}

}  // namespace opserve::tflite
