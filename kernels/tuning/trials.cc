#include "kernels/tuning/trials.h"

#include "absl/strings/str_cat.h"
#include "kernels/common/checks.h"

namespace opserve {
namespace {

using Layers = std::vector<std::pair<int64_t, int64_t>>;  // The channels and the side of each.

Trial DepthwiseTrial(DType type, Layout layout, int64_t taps, int64_t stride, int64_t batch,
                     const Layers& layers = {{64, 112}, {256, 28}, {384, 14}}) {
  const Quantization q = IsFloat(type) ? Quantization{} : Quantization{{0.01F}, {0}};
  DepthwiseConvOptions options{
      .layout = layout, .stride = {stride, stride}, .pad = Shape(4, taps / 2)};
  options.y_scale = q.scale;
  Trial trial{.name = absl::StrCat("depthwise ", taps, "x", taps, " stride ", stride, " ",
                                   Name(type), " ", Name(layout)),
              .work = {},
              .candidates = {}};
  for (const auto& [channels, side] : layers) {
    const Shape weights =
        layout == Layout::kNchw ? Shape{channels, taps, taps} : Shape{taps, taps, channels};
    trial.work.push_back({MakeOp(options),
                          {TensorSpec{type, ShapeOf({batch, channels, side, side}, layout, 4), q},
                           TensorSpec{type, weights, q}}});
  }
  return trial;
}

Trial GpuDepthwiseTrial(DType type, Layout layout, int taps, int stride) {
  Trial trial = DepthwiseTrial(type, layout, taps, stride, 32);
  const std::string prefix =
      absl::StrCat("depthwise.", taps, "s", stride, "d1.", SizeOf(type), "b.");
  if (layout == Layout::kNchw) {
    for (const int rows : {2, 4, 14}) {
      Tuning& tuning = trial.candidates.emplace_back();
      for (const int width : {1, 2, 4, 8})
        tuning[absl::StrCat(prefix, "ROWS_", width)] = std::min(rows, 56 / width);
    }
    return trial;
  }
  if (!IsFloat(type)) {
    for (const auto& [rows, columns] : {std::pair(2, 2), {4, 4}, {7, 4}, {14, 1}}) {
      trial.candidates.push_back({{prefix + "ROWS", rows}, {prefix + "COLUMNS", columns}});
    }
    return trial;
  }
  for (const auto& [lanes, rows, columns] :
       std::vector<std::array<int, 3>>{{2, 2, 2}, {2, 4, 4}, {2, 7, 2}, {4, 4, 2}}) {
    trial.candidates.push_back(
        {{prefix + "LANES", lanes}, {prefix + "ROWS", rows}, {prefix + "COLUMNS", columns}});
  }
  return trial;
}

// Images of three channels.
Trial FlatDepthwiseTrial(DType type) {
  Trial trial = DepthwiseTrial(type, Layout::kNhwc, 3, 1, 128, {{3, 224}});
  trial.name += ", 3 channels";
  const std::string prefix = absl::StrCat("depthwise.3s1d1.", SizeOf(type), "b.FLAT_");
  for (const auto& [rows, columns] : {std::pair(4, 2), {4, 4}, {7, 2}, {7, 4}}) {
    trial.candidates.push_back({{prefix + "ROWS", rows}, {prefix + "COLUMNS", columns}});
  }
  return trial;
}

Trial ConvertTrial(DType from, DType to, int64_t elements, std::vector<Tuning> candidates) {
  return {absl::StrCat("convert ", Name(from), " to ", Name(to)),
          {{MakeOp(ConvertOptions{.y_dtype = to}), {TensorSpec{from, {elements}}}}},
          std::move(candidates)};
}

Trial PadTrial(int64_t batch, std::vector<Tuning> candidates) {
  return {"pad",
          {{MakeOp(PadOptions{.before = {0, 0, 1, 1}, .after = {0, 0, 1, 1}}),
            {TensorSpec{DType::kF32, {batch, 64, 112, 112}}}}},
          std::move(candidates)};
}

std::vector<Trial> CpuTrials() {
  Trial planes = DepthwiseTrial(DType::kF32, Layout::kNchw, 3, 1, 8);
  planes.candidates = CandidatesOf("depthwise.stage", {1536, 3072});
  Trial pixels = DepthwiseTrial(DType::kF32, Layout::kNhwc, 3, 1, 8);
  pixels.candidates = CandidatesOf("depthwise.run", {1024, 16384});
  return {
      ConvertTrial(DType::kU8, DType::kF32, 1 << 24, CandidatesOf("convert.run", {8192, 131072})),
      PadTrial(8, CandidatesOf("pad.run_bytes", {32 << 10, 512 << 10})), planes, pixels};
}

std::vector<Trial> GpuTrials() {
  constexpr int64_t kElements = 1 << 25;
  const std::vector<int> groups{64, 256};
  std::vector<Trial> trials{
      ConvertTrial(DType::kS32, DType::kF32, kElements, CandidatesOf("convert.group", groups)),
      PadTrial(32, CandidatesOf("pad.group", groups)),
      DepthwiseTrial(DType::kF32, Layout::kNchw, 3, 1, 32)};
  trials.back().name = "depthwise group size";
  trials.back().candidates = CandidatesOf("depthwise.group", groups);
  for (const DType narrow : {DType::kU8, DType::kF16}) {
    for (const auto& [from, to] :
         {std::pair(narrow, DType::kF32), std::pair(DType::kF32, narrow)}) {
      const std::string setting =
          absl::StrCat("convert.steps.", SizeOf(from), "b", SizeOf(to), "b");
      trials.push_back(ConvertTrial(from, to, kElements, CandidatesOf(setting, {1, 2, 4})));
    }
  }
  for (const DType type : {DType::kF32, DType::kF16}) {
    for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
      for (const auto& [taps, stride] : {std::pair(3, 1), {3, 2}, {5, 1}, {7, 1}}) {
        trials.push_back(GpuDepthwiseTrial(type, layout, taps, stride));
      }
    }
  }
  for (const int stride : {1, 2})
    trials.push_back(GpuDepthwiseTrial(DType::kS8, Layout::kNhwc, 3, stride));
  for (const DType type : {DType::kF32, DType::kF16, DType::kS8})
    trials.push_back(FlatDepthwiseTrial(type));
  return trials;
}

}  // namespace

std::vector<Tuning> CandidatesOf(const std::string& setting, const std::vector<int>& values) {
  std::vector<Tuning> candidates;
  candidates.reserve(values.size());
  for (const int value : values) candidates.push_back({{setting, value}});
  return candidates;
}

std::vector<Trial> Trials(KernelShape shape) {
  std::vector<Trial> trials = shape == KernelShape::kCpu ? CpuTrials() : GpuTrials();
  for (Trial& trial : ModelTrials(shape)) trials.push_back(std::move(trial));
  return trials;
}

}  // namespace opserve
