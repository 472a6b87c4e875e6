// TFLite_Detection_PostProcess, with which SSD detectors end. It decodes the boxes, and keeps the
// best that do not overlap. Entries past the count of detections are zeros.
#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "import/onnx/ops/indexing.h"
#include "import/onnx/ops/reductions.h"
#include "import/tflite/step.h"
#include "kernels/ops/order/suppression.h"
#include "kernels/ops/order/top_k.h"

namespace opserve::tflite {
namespace {

using onnx::Sliced, onnx::Squeezed, onnx::Unsqueezed;

struct Detector {
  int64_t most, classes_per_box, most_per_class, classes;
  bool for_each_class;
  float least_score, most_overlap;
  std::vector<float> scales;  // Of y, x, the height and the width.
};

Detector DetectorOf(std::string_view options) {
  const std::vector<uint8_t> bytes(options.begin(), options.end());
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size())) Refuse("its options are damaged");
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  const auto count = [&](const char* key, int64_t fallback) {
    const int64_t value = map[key].IsIntOrUint() ? map[key].AsInt64() : fallback;
    if (value < 1 || value > 1 << 20)
      Refuse(key, " is ", value, "; it must be from 1 to ", 1 << 20);
    return value;
  };
  return {count("max_detections", 0),
          count("max_classes_per_detection", 0),
          count("detections_per_class", 100),
          count("num_classes", 0),
          map["use_regular_nms"].AsBool(),
          map["nms_score_threshold"].AsFloat(),
          map["nms_iou_threshold"].AsFloat(),
          {map["y_scale"].AsFloat(), map["x_scale"].AsFloat(), map["h_scale"].AsFloat(),
           map["w_scale"].AsFloat()}};
}

// [boxes, 4]: the least y and x, and then the greatest.
Value CornersOf(Lowering& g, const Detector& detector, const Value& encoded, const Value& anchors) {
  const Value moves =
      g.Map(Fn::kDiv, {Sliced(encoded, 1, 0, 4), g.Literal(Tensor::Of({4}, detector.scales))});
  const Value sizes = Sliced(anchors, 1, 2, 2);
  const Value centres =
      g.Map(Fn::kAdd, {g.Map(Fn::kMul, {Sliced(moves, 1, 0, 2), sizes}), Sliced(anchors, 1, 0, 2)});
  const Value halves =
      g.Map(Fn::kMul, {g.Map(Fn::kExp, {Sliced(moves, 1, 2, 2)}), g.Map(Fn::kMul, {sizes, 0.5})});
  return g.Concat({g.Map(Fn::kSub, {centres, halves}), g.Map(Fn::kAdd, {centres, halves})}, 1);
}

// Each has a row for a box. Those of `classes` and `scores` have an entry for each of its classes.
struct Detections {
  Value boxes, classes, scores, used;
};

// For `scores` [classes, boxes]: so many rows for each class.
Detections Suppress(Lowering& g, const Detector& detector, const Value& corners,
                    const Value& scores, int64_t most) {
  const auto number = [&](float x) { return g.Full(DType::kF32, {}, double{x}); };
  const Values slots =
      g.Run(MakeSuppression(std::min(most, scores.length(1)), false),
            {Unsqueezed(corners, 0), Unsqueezed(scores, 0), number(detector.most_overlap),
             number(std::nextafter(detector.least_score, -INFINITY))});
  const Value classes = Sliced(slots[0], 1, 1, 1), boxes = Sliced(slots[0], 1, 2, 1);
  const Value places =
      g.Map(Fn::kAdd, {g.Map(Fn::kMul, {classes, static_cast<double>(scores.length(1))}), boxes});
  return {Squeezed(boxes, 1), classes,
          onnx::Gather(g, g.Reshape(scores, {scores.elements()}), places, 0), slots[1]};
}

Detections ByBestClass(Lowering& g, const Detector& detector, const Value& corners,
                       const Value& scores) {
  const Values top =
      g.Run(MakeTopK(std::min(detector.classes_per_box, detector.classes), true), {scores});
  const Value best = onnx::Transposed(Sliced(top[0], 1, 0, 1), {1, 0});
  const Detections kept = Suppress(g, detector, corners, best, detector.most);
  return {kept.boxes, onnx::Gather(g, top[1], kept.boxes, 0),
          onnx::Gather(g, top[0], kept.boxes, 0), kept.used};
}

Detections ForEachClass(Lowering& g, const Detector& detector, const Value& corners,
                        const Value& scores) {
  const Detections all =
      Suppress(g, detector, corners, onnx::Transposed(scores, {1, 0}), detector.most_per_class);
  const Value ranked = g.Map(Fn::kWhere, {all.used, Squeezed(all.scores, 1), double{-INFINITY}});
  const Value best = g.Run(MakeTopK(std::min(detector.most, ranked.elements()), true), {ranked})[1];
  const auto rows = [&](const Value& x) { return onnx::Gather(g, x, best, 0); };
  return {rows(all.boxes), rows(all.classes), rows(all.scores), rows(all.used)};
}

Value PaddedWithZeros(Lowering& g, const Value& x, int axis, int64_t length) {
  Shape rest = x.shape();
  rest[axis] = length - x.length(axis);
  return g.Concat({x, g.Full(x.dtype, rest, 0.0)}, axis);
}

Values Detect(const Detector& detector, Lowering& g, const Node& node) {
  for (const Value& x : node.inputs()) onnx::ExpectType("an input", x, DType::kF32);
  onnx::ExpectRank("the boxes", node.input(0), 3, 3);
  onnx::ExpectRank("the scores", node.input(1), 3, 3);
  const Value encoded = Squeezed(node.input(0), 0), all_scores = Squeezed(node.input(1), 0);
  const int64_t count = encoded.length(0),
                background = all_scores.length(1) > detector.classes ? 1 : 0;
  onnx::ExpectShape("the scores", all_scores, {count, detector.classes + background});
  onnx::ExpectShape("the anchors", node.input(2), {std::max<int64_t>(count, 1), 4});
  const Value corners = CornersOf(g, detector, encoded, node.input(2));
  const Value scores = Sliced(all_scores, 1, background, detector.classes);
  const Detections found =
      (detector.for_each_class ? ForEachClass : ByBestClass)(g, detector, corners, scores);

  // From [rows, classes, numbers].
  const auto listed = [&](const Value& entries) {
    const Value kept =
        g.Map(Fn::kWhere, {onnx::AlongAxis(found.used, entries, 0), entries, 0.0}, DType::kF32);
    const Value rows =
        detector.for_each_class ? kept : PaddedWithZeros(g, kept, 1, detector.classes_per_box);
    const Value flat = g.Reshape(rows, {1, rows.length(0) * rows.length(1), rows.length(2)});
    return PaddedWithZeros(g, flat, 1, detector.most * detector.classes_per_box);
  };
  const Value boxes = onnx::Broadcast(Unsqueezed(onnx::Gather(g, corners, found.boxes, 0), 1),
                                      {found.scores.length(0), found.scores.length(1), 4});
  return {listed(boxes), Squeezed(listed(Unsqueezed(found.classes, 2)), 2),
          Squeezed(listed(Unsqueezed(found.scores, 2)), 2),
          onnx::Reduce(g, onnx::Aggregate::kSum, g.Cast(found.used, DType::kF32), {0}, true)};
}

}  // namespace

void AddDetection(Translators& table) {
  table["the custom operator TFLite_Detection_PostProcess"] = [](Step& s) {
    const onnx::Operator detect{std::bind_front(Detect, DetectorOf(s.custom_options()))};
    const std::vector<Slot> results = s.EmitMany("tflite", {s.Real(0), s.Real(1), s.Real(2)}, 4, {},
                                                 std::make_shared<onnx::Operator>(detect));
    for (size_t i = 0; i < results.size(); ++i) s.GiveStored(results[i], i);
  };
}

}  // namespace opserve::tflite
