// The operators on the height and the width of images, which have their channels last.
#include <cmath>

#include "import/tflite/step.h"
#include "kernels/ops/resample/resample.h"

namespace opserve::tflite {
namespace {

// For an operator of ONNX.
Slot WithChannelsFirst(Step& s, const char* type, Slot x, Attributes attributes) {
  const Slot planes = s.Emit("Transpose", {x}, {MakeInts("perm", {0, 3, 1, 2})});
  return s.Emit("Transpose", {s.Emit(type, {planes}, std::move(attributes))},
                {MakeInts("perm", {0, 2, 3, 1})});
}

Slot Pooled(Step& s, const char* type, Slot x) {
  enum { kWidth = 3, kHeight };
  Attributes attributes = WindowsOf(s.options());
  attributes.push_back(
      MakeInts("kernel_shape", {s.options().Int(kHeight), s.options().Int(kWidth)}));
  return WithChannelsFirst(s, type, x, attributes);
}

// Of axis 1 or 2. The second input has both.
int64_t ResizedLength(const Node& node, int axis) {
  onnx::ExpectShape("size", node.input(1), {2});
  const int64_t length = node.input(0).length(axis), outputs = node.IntsOf(1)[axis - 1];
  if (length < 1 || outputs < 1 || outputs > 1 << 20)
    Refuse("an axis of length ", length, " cannot be resized to ", outputs);
  return outputs;
}

// TFLite's kernel for signed integers steps through x in 1024ths of a pixel, and so drifts.
Value ResizeInCoarseSteps(bool aligns_corners, bool half_pixel, Lowering& g, const Node& node) {
  const Value& x = node.input(0);
  onnx::ExpectRank("its input", x, 4, 4);
  std::vector<ResampleAxis> axes;
  for (const int axis : {1, 2}) {
    const int64_t length = x.length(axis), outputs = ResizedLength(node, axis);
    const int64_t less = aligns_corners && outputs > 1 ? 1 : 0;
    const double step =
        std::round(1024 * static_cast<double>(length - less) / static_cast<double>(outputs - less));
    axes.push_back({length, outputs, 1024 / step});
  }
  using enum ResampleFilter::Mapping;
  const ResampleFilter filter{ResampleFilter::Kind::kLinear, half_pixel ? kHalfPixel : kAsymmetric};
  return g.Run(MakeResample(filter, 1, axes, 0), {x})[0];
}

void ResizeBilinear(Step& s) {
  enum { kAlignsCorners = 2, kHalfPixel };
  if (s.input(0).quantized() && s.input(0).type != DType::kU8) {
    const auto lower = std::bind_front(ResizeInCoarseSteps, s.options().Flag(kAlignsCorners),
                                       s.options().Flag(kHalfPixel));
    return s.Give(s.Compute({s.Real(0), s.Stored(1)}, lower));
  }
  const char* const mapping = s.options().Flag(kHalfPixel)       ? "half_pixel"
                              : s.options().Flag(kAlignsCorners) ? "align_corners"
                                                                 : "asymmetric";
  s.Give(s.Emit("Resize", {s.Real(0), onnx::kNoSlot, onnx::kNoSlot, s.Stored(1)},
                {MakeString("mode", "linear"), MakeInts("axes", {1, 2}),
                 MakeString("coordinate_transformation_mode", mapping)}));
}

// In f32 and in TFLite's order, since the rounding decides between two pixels.
Shape NearestPixels(int64_t length, int64_t outputs, bool aligns_corners, bool half_pixel) {
  const int64_t less = aligns_corners && outputs > 1 ? 1 : 0;
  const float scale = static_cast<float>(length - less) / static_cast<float>(outputs - less);
  Shape pixels(outputs);
  for (int64_t i = 0; i < outputs; ++i) {
    const float source = (static_cast<float>(i) + (half_pixel ? 0.5F : 0)) * scale;
    pixels[i] =
        std::min(static_cast<int64_t>(aligns_corners ? std::round(source) : source), length - 1);
  }
  return pixels;
}

void ResizeNearest(Step& s) {
  const bool aligns_corners = s.options().Flag(0), half_pixel = s.options().Flag(1);
  s.Give(s.Move({s.Real(0), s.Stored(1)}, [=](Lowering& g, const Node& node) {
    Value y = node.input(0);
    for (const int axis : {2, 1}) {
      const Shape pixels =
          NearestPixels(y.length(axis), ResizedLength(node, axis), aligns_corners, half_pixel);
      y = LowerAs(g, "Gather", {y, g.Ints(pixels)}, {MakeInt("axis", axis)})[0];
    }
    return y;
  }));
}

// The second input. A signal with one spatial axis counts as having a width of 1.
Shape BlockOf(const Node& node) {
  onnx::ExpectRank("its input", node.input(0), 3, 4);
  onnx::ExpectShape("block_shape", node.input(1), {node.input(0).rank() - 2});
  Shape block = node.IntsOf(1);
  if (std::ranges::min(block) < 1 || std::ranges::max(block) > 1 << 15)
    Refuse("block_shape is ", ToString(block));
  block.resize(2, 1);
  return block;
}

Value SpaceToBatch(Lowering& g, const Node& node) {
  const Shape b = BlockOf(node);
  const Value& x = node.input(0);
  const int64_t n = x.length(0), h = x.length(1) / b[0], w = x.rank() == 4 ? x.length(2) / b[1] : 1;
  const Value blocks =
      onnx::Transposed(g.Reshape(x, {n, h, b[0], w, b[1], x.length(-1)}), {2, 4, 0, 1, 3, 5});
  const Value y = g.Reshape(blocks, {b[0] * b[1] * n, h, w, x.length(-1)});
  return x.rank() == 4 ? y : onnx::Squeezed(y, 2);
}

Value BatchToSpace(Lowering& g, const Node& node) {
  const Shape b = BlockOf(node);
  const Value& x = node.input(0);
  const int64_t n = x.length(0) / b[0] / b[1], h = x.length(1), w = x.rank() == 4 ? x.length(2) : 1;
  const Value blocks =
      onnx::Transposed(g.Reshape(x, {b[0], b[1], n, h, w, x.length(-1)}), {2, 3, 0, 4, 1, 5});
  Value y = g.Reshape(blocks, {n, h * b[0], w * b[1], x.length(-1)});
  onnx::ExpectShape("crops", node.input(2), {x.rank() - 2, 2});
  const Shape crops = onnx::ValueOrRefuse(CheckSpec("crops", {DType::kU8, node.IntsOf(2)})).shape;
  for (int axis = 1; axis < x.rank() - 1; ++axis) {
    const int64_t before = crops[2 * axis - 2], after = crops[2 * axis - 1];
    y = onnx::Sliced(y, axis, before, y.length(axis) - before - after);
  }
  return x.rank() == 4 ? y : onnx::Squeezed(y, 2);
}

void NormaliseLocally(Step& s) {
  enum { kRadius, kBias, kAlpha, kBeta };
  const Table& o = s.options();
  const int64_t size = 2 * o.Int(kRadius) + 1;
  s.Give(WithChannelsFirst(s, "LRN", s.Real(0),
                           {MakeInt("size", size), MakeFloat("bias", o.Number<float>(kBias)),
                            MakeFloat("alpha", o.Number<float>(kAlpha) * static_cast<double>(size)),
                            MakeFloat("beta", o.Number<float>(kBeta))}));
}

}  // namespace

void AddSpatial(Translators& table) {
  constexpr int kActivation = 5;
  table["AVERAGE_POOL_2D"] = [](Step& s) {
    s.Give(s.Activated(Pooled(s, "AveragePool", s.Real(0)), kActivation));
  };
  table["MAX_POOL_2D"] = [](Step& s) {
    s.Give(s.Activated(Pooled(s, "MaxPool", s.Real(0)), kActivation));
  };
  table["L2_POOL_2D"] = [](Step& s) {
    const Slot mean = Pooled(s, "AveragePool", s.Emit("Mul", std::vector(2, s.Real(0))));
    s.Give(s.Activated(s.Emit("Sqrt", {mean}), kActivation));
  };
  table["LOCAL_RESPONSE_NORMALIZATION"] = NormaliseLocally;
  table["RESIZE_BILINEAR"] = ResizeBilinear;
  table["RESIZE_NEAREST_NEIGHBOR"] = ResizeNearest;
  for (const auto& [name, type] :
       {std::pair("DEPTH_TO_SPACE", "DepthToSpace"), {"SPACE_TO_DEPTH", "SpaceToDepth"}}) {
    table[name] = [type = type](Step& s) {
      s.Give(WithChannelsFirst(s, type, s.Real(0), {MakeInt("blocksize", s.options().Int(0))}));
    };
  }
  table["SPACE_TO_BATCH_ND"] = [](Step& s) {
    const Slot axes = s.Ints(s.input(0).shape.size() == 3 ? Shape{1} : Shape{1, 2});
    const Slot padded = s.Emit("Pad", {s.Real(0), PadsOf(s, 2), onnx::kNoSlot, axes});
    s.Give(s.Move({padded, s.Stored(1)}, SpaceToBatch));
  };
  table["BATCH_TO_SPACE_ND"] = [](Step& s) {
    s.Give(s.Move({s.Real(0), s.Stored(1), s.Stored(2)}, BatchToSpace));
  };
}

}  // namespace opserve::tflite
