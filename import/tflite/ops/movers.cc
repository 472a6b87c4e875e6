// The operators that reshape, cut, join, pad and make tensors.
#include "import/tflite/step.h"

namespace opserve::tflite {
namespace {

// By Python's rules.
Value SliceOf(Lowering& g, const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  // Where Python finds nothing, ONNX would go back from the first element.
  if (step < 0 && start < -x.length(axis)) return onnx::Sliced(x, axis, 0, 0);
  return LowerAs(g, "Slice",
                 {x, g.Ints({start}), g.Ints({end}), g.Ints({axis}), g.Ints({step})})[0];
}

// Bit i of each is about entry i of the slice.
struct SliceMasks {
  int64_t from_start, to_end, ellipsis, new_axis, shrink;
  bool ends_are_lengths;
};

Value StridedSlice(const SliceMasks& masks, Lowering& g, const Node& node) {
  const Shape starts = node.IntsOf(1), ends = node.IntsOf(2), steps = node.IntsOf(3);
  const int count = static_cast<int>(starts.size());
  if (ends.size() != starts.size() || steps.size() != starts.size() || count > 2 * kMaxRank) {
    Refuse("begin, end and strides must be equally long, and short");
  }
  Value y = node.input(0);
  for (int i = 0, axis = 0; i < count; ++i) {
    const auto in = [&](int64_t mask) { return (mask >> i & 1) != 0; };
    if (in(masks.ellipsis)) {
      axis = y.rank();
      for (int later = i + 1; later < count; ++later)
        axis -= (masks.new_axis >> later & 1) == 0 ? 1 : 0;
    } else if (in(masks.new_axis)) {
      y = onnx::Unsqueezed(y, axis++);
    } else if (in(masks.shrink)) {
      const int64_t index =
          in(masks.from_start) ? 0 : starts[i] + (starts[i] < 0 ? y.length(axis) : 0);
      y = onnx::Squeezed(onnx::Sliced(y, axis, index, 1), axis);
    } else {
      const bool forward = steps[i] > 0;
      const int64_t start =
          in(masks.from_start) ? (forward ? 0 : -1) : static_cast<int32_t>(starts[i]);
      const int64_t end = masks.ends_are_lengths ? start + static_cast<int32_t>(ends[i]) : ends[i];
      y = SliceOf(g, y, axis++, start, in(masks.to_end) ? (forward ? INT64_MAX : INT64_MIN) : end,
                  steps[i]);
    }
  }
  return y;
}

Value Box(Lowering& /*unused*/, const Node& node) {
  Value y = node.input(0);
  onnx::ExpectShape("begin", node.input(1), {y.rank()});
  onnx::ExpectShape("size", node.input(2), {y.rank()});
  const Shape starts = node.IntsOf(1), sizes = node.IntsOf(2);
  for (int axis = 0; axis < y.rank(); ++axis) {
    const int64_t rest = y.length(axis) - std::max<int64_t>(starts[axis], 0);
    y = onnx::Sliced(y, axis, starts[axis], sizes[axis] == -1 ? rest : sizes[axis]);
  }
  return y;
}

// Part `index` of `count`. The second input is the axis. A third has the lengths, of which one may
// be -1.
Value PartOf(size_t index, size_t count, Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  const int64_t axis = node.IntOf(1), length = x.length(axis);
  Shape lengths =
      node.has_input(2) ? node.IntsOf(2) : Shape(count, length / static_cast<int64_t>(count));
  int64_t rest = length;
  for (const int64_t part : lengths) rest -= std::clamp<int64_t>(part, 0, length);
  std::ranges::replace(lengths, -1, rest);
  return LowerAs(g, "Split", {x, g.Ints(lengths)}, {MakeInt("axis", axis)}, count)[index];
}

void Split(Step& s, const std::vector<Slot>& inputs) {
  if (s.output_count() > 1024) Unsupported("unsupported: more than 1024 parts");
  for (size_t i = 0; i < s.output_count(); ++i) {
    s.Give(s.Move(inputs, std::bind_front(PartOf, i, s.output_count())), i);
  }
}

void Pack(Step& s) {
  const int64_t axis = s.options().Int(1);
  std::vector<Slot> parts = s.AllReal();
  for (Slot& part : parts) part = s.Emit("Unsqueeze", {part, s.Ints({axis})});
  s.Give(s.Emit("Concat", parts, {MakeInt("axis", axis)}));
}

void Unpack(Step& s) {
  const Slot x = s.Real(0);
  for (size_t i = 0; i < s.output_count(); ++i) {
    const Slot index = s.Constant(Tensor::Of<int64_t>({}, {static_cast<int64_t>(i)}));
    s.Give(s.Emit("Gather", {x, index}, {MakeInt("axis", s.options().Int(1))}), i);
  }
}

void Reshape(Step& s) {
  const bool from_input = s.has_input(1) && s.input(1).shape.size() == 1;
  Shape shape = s.options().Ints(0);
  if (shape == Shape{0}) shape.clear();  // As old converters wrote a scalar's.
  s.Give(s.Emit("Reshape", {s.Real(0), from_input ? s.Stored(1) : s.Ints(shape)},
                {MakeInt("allowzero", 1)}));
}

// With `skipped` pixels at each edge that the border does not repeat.
Value Mirrored(int64_t skipped, Lowering& g, const Node& node) {
  Value y = node.input(0);
  onnx::ExpectShape("paddings", node.input(1), {y.rank(), 2});
  const Shape pads = node.IntsOf(1);
  for (int axis = 0; axis < y.rank(); ++axis) {
    const int64_t before = static_cast<int32_t>(pads[2L * axis]), after = pads[2L * axis + 1];
    y = g.Concat({onnx::Sliced(y, axis, before - 1 + skipped, before, -1), y,
                  onnx::Sliced(y, axis, y.length(axis) - 1 - skipped, after, -1)},
                 axis);
  }
  return y;
}

Value Reversed(Lowering& /*unused*/, const Node& node) {
  Value y = node.input(0);
  for (const int64_t axis : node.IntsOf(1))
    y = onnx::Sliced(y, axis, y.length(axis) - 1, y.length(axis), -1);
  return y;
}

void Gather(Step& s) {
  if (s.options().Int(1) != 0) Unsupported("unsupported: batch_dims");
  s.Give(s.Emit("Gather", {s.Real(0), s.Stored(1)}, {MakeInt("axis", s.options().Int(0))}));
}

// An index that is out of range, also a negative one, chooses nothing.
void OneHot(Step& s) {
  const int64_t axis = s.options().Int(0);
  s.Give(s.Compute(s.AllReal(), [axis](Lowering& g, const Node& node) {
    const Value indices = onnx::Unsqueezed(node.input(0), axis);
    const Shape depth =
        onnx::ValueOrRefuse(CheckSpec("depth", {DType::kS64, {node.IntOf(1)}})).shape;
    const Value classes = onnx::AlongAxis(g.Iota(depth[0]), indices, indices.Axis(axis));
    return g.Map(Fn::kWhere, {g.Map(Fn::kEqual, {indices, classes}), node.input(2), node.input(3)});
  }));
}

}  // namespace

void AddMovers(Translators& table) {
  // Their other inputs are lists of integers.
  for (const auto& [name, type] : {std::pair("BROADCAST_TO", "Expand"),
                                   {"EXPAND_DIMS", "Unsqueeze"},
                                   {"GATHER_ND", "GatherND"},
                                   {"RANGE", "Range"},
                                   {"TILE", "Tile"}}) {
    table[name] = [type = type](Step& s) { s.Give(s.Emit(type, s.AllReal())); };
  }
  table["RESHAPE"] = Reshape;
  table["SQUEEZE"] = [](Step& s) {
    s.Give(s.Emit("Squeeze", {s.Real(0), s.Ints(s.options().Ints(0))}));
  };
  table["TRANSPOSE"] = [](Step& s) {
    s.Give(s.Move(s.AllReal(), [](Lowering&, const Node& n) {
      return onnx::Transposed(n.input(0), n.IntsOf(1));
    }));
  };
  table["REVERSE_V2"] = [](Step& s) { s.Give(s.Move(s.AllReal(), Reversed)); };
  table["SLICE"] = [](Step& s) { s.Give(s.Move(s.AllReal(), Box)); };
  table["STRIDED_SLICE"] = [](Step& s) {
    const Table& o = s.options();
    const SliceMasks masks{o.Int(0), o.Int(1), o.Int(2), o.Int(3), o.Int(4), o.Flag(5)};
    s.Give(s.Move(s.AllReal(), std::bind_front(StridedSlice, masks)));
  };
  table["SPLIT"] = [](Step& s) { Split(s, {s.Real(1), s.Stored(0)}); };
  table["SPLIT_V"] = [](Step& s) { Split(s, {s.Real(0), s.Stored(2), s.Stored(1)}); };
  table["CONCATENATION"] = [](Step& s) {
    s.Give(s.Activated(s.Emit("Concat", s.AllReal(), {MakeInt("axis", s.options().Int(0))}), 1));
  };
  table["PACK"] = Pack;
  table["UNPACK"] = Unpack;
  table["PAD"] = table["PADV2"] = [](Step& s) {
    s.Give(s.Emit("Pad", {s.Real(0), PadsOf(s, 1), s.has_input(2) ? s.Real(2) : onnx::kNoSlot}));
  };
  table["MIRROR_PAD"] = [](Step& s) {
    s.Give(s.Move(s.AllReal(), std::bind_front(Mirrored, s.options().Flag(0) ? 0 : 1)));
  };
  table["GATHER"] = Gather;
  table["EMBEDDING_LOOKUP"] = [](Step& s) { s.Give(s.Emit("Gather", {s.Real(1), s.Stored(0)})); };
  table["ONE_HOT"] = OneHot;
  table["SHAPE"] = [](Step& s) { s.Give(Converted(s, s.Emit("Shape", {s.Stored(0)}))); };
  table["FILL"] = [](Step& s) { s.Give(s.Emit("Expand", {s.Real(1), s.Stored(0)})); };
  table["ZEROS_LIKE"] = [](Step& s) {
    s.Give(s.Compute({s.Real(0)}, [](Lowering& g, const Node& node) {
      return g.Full(node.input(0).dtype, node.input(0).shape(), int64_t{0});
    }));
  };
}

}  // namespace opserve::tflite
