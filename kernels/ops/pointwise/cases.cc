// Pointwise convolutions of every type and layout.

#include "selftest/convolution_cases.h"

namespace opserve::testing {
namespace {

using enum DType;

// `lengths` are the input channels, the output channels, the height and the width.
Case DrawPointwise(Draw& draw, ConvKind kind, const Shape& lengths) {
  const int64_t n = draw.OneIn(30) ? 0 : draw.Pick({1, 1, 2, 3});
  Case drawn = DrawPictures(draw, kind, {n, lengths[0], lengths[2], lengths[3]});
  TensorSpec& x = drawn.inputs[0]->spec;
  if (draw.OneIn(5)) x.shape = {x.elements() / lengths[0], lengths[0]};
  const Quantization y = AddFilters(draw, kind, Quantization(x.quantization),
                                    {lengths[1], lengths[0]}, 0, drawn.inputs);
  drawn.operation = PointwiseConvOptions{kind.layout, DrawActivation(draw), y.scale, y.zero_point};
  return drawn;
}

// Every product is nearly as large as can be, so their sum passes 32 bits.
Case DrawDeepPointwise(Draw& draw, ConvKind kind) {
  const int64_t channels = draw.Pick({34'001, 70'003});
  const auto extreme = [&](DType type, Shape shape) {
    return draw.Values({type, std::move(shape), {{1}, {MinOf(type)}}},
                       {.low = static_cast<double>(MaxOf(type) - 2)});
  };
  const Shape x = kind.layout == Layout::kNchw ? Shape{channels, 1, 5} : Shape{1, 5, channels};
  return {PointwiseConvOptions{kind.layout, Activation::kNone, {4e7}, {MinOf(kind.x)}},
          {extreme(kind.x, x), extreme(kind.weights, {3, channels})}};
}

// `n` are the channels, the pixels and the filters.
Case ExactPointwise(Draw& draw, ConvKind kind, const Shape& n) {
  Case drawn = ExactPicture(draw, kind, {n[0], 1, n[1]});
  drawn.inputs.emplace_back(ExactFilters(draw, kind, {n[2], n[0]}));
  drawn.operation = ExactOutput(kind, PointwiseConvOptions{});
  return drawn;
}

void AddPointwiseKind(ConvKind kind, CaseTable& table) {
  table.families.push_back(
      {"pointwise_" + kind.name(), kind.rarity < 3 || kind.turn() % 4 % 3 == 0,
       [=](Draw& draw) { return DrawPointwise(draw, kind, draw.Lengths(4, 30 * draw.Budget())); }});
  table.families.push_back(
      {"pointwise_" + kind.name() + "_layer", kind.rarity < 3,
       [=](Draw& draw) {
         return DrawPointwise(
             draw, kind,
             draw.Pick<Shape>({{27, 32, 112, 112}, {520, 260, 14, 14}, {1024, 1000, 1, 1}}));
       },
       true});
  if (!IsFloat(kind.x)) {
    table.families.push_back({"pointwise_" + kind.name() + "_deep", kind.rarity < 3,
                              [=](Draw& draw) { return DrawDeepPointwise(draw, kind); }, true});
  }
  if (!kind.swept()) return;
  table.sweeps.push_back(
      {"pointwise_" + kind.name(), Shape(3, kPastTwoVectors),
       [=](Draw& draw, const Shape& n) { return ExactPointwise(draw, kind, n); }});
}

void AddPointwiseEpilogues(ConvKind kind, CaseTable& table) {
  const std::string name = "pointwise_" + kind.name() + "_epilogue";
  const bool covering = kind.x == (kind.layout == Layout::kNchw ? kF32 : kF16);
  table.families.push_back(
      {name, covering, [=](Draw& draw) {
         return WithEpilogue(draw, DrawPointwise(draw, kind, draw.Lengths(4, 30 * draw.Budget())));
       }});
  if (!covering) return;
  table.sweeps.push_back(
      {name, {2, kPastTwoVectors, kPastTwoVectors}, [=](Draw& draw, const Shape& n) {
         return WithEpilogue(draw, ExactPointwise(draw, kind, n));
       }});
}

}  // namespace

void AddPointwiseCases(CaseTable& table) {
  for (const ConvKind& kind : AllConvKinds()) {
    AddPointwiseKind(kind, table);
    if (IsFloat(kind.x)) AddPointwiseEpilogues(kind, table);
  }
}

}  // namespace opserve::testing
