// Layers of common networks, by which the kernels of models are tuned.

#include "absl/strings/str_cat.h"
#include "kernels/common/planning.h"
#include "kernels/ops/filter/filter.h"
#include "kernels/ops/product/params.h"
#include "kernels/ops/product/product.h"
#include "kernels/tuning/trials.h"

namespace opserve {
namespace {

TrialWork ProductWork(DType type, int64_t rows, int64_t depth, int64_t columns) {
  const MatrixProduct product{.a = View::Dense({rows, depth}),
                              .b = {{rows}, {0}},
                              .columns = columns,
                              .bias = View::Dense({columns}).Broadcast({rows, columns})};
  return {MakeProductOp(product),
          {TensorSpec{type, {rows, depth}}, TensorSpec{type, {1, columns / PANEL, depth, PANEL}},
           TensorSpec{type, {columns}}}};
}

TrialWork FilterWork(int64_t images, uint32_t side, int64_t channels, uint32_t taps) {
  const FilterAxis axis{DivisorOf(side), side, taps, 1, taps / 2};
  return {MakeFilterOp({axis, axis, channels, FusedActivation{}.Params(), 1, 0}),
          {TensorSpec{DType::kF32, {images, side, side, channels}},
           TensorSpec{DType::kF32, {taps, taps, channels}}, TensorSpec{DType::kF32, {channels}}}};
}

Trial GpuProductTrial(DType type) {
  const std::string prefix = absl::StrCat("product.", SizeOf(type), "b.");
  Trial trial{absl::StrCat("product ", Name(type)),
              {ProductWork(type, 25088, 128, 512), ProductWork(type, 1576, 768, 768),
               ProductWork(type, 196, 1024, 256)},
              CandidatesOf(prefix + "edge", {0, 32, 256})};
  for (Tuning& narrow : CandidatesOf(prefix + "columns", {32, 64})) {
    trial.candidates.push_back(std::move(narrow));
  }
  return trial;
}

}  // namespace

std::vector<Trial> ModelTrials(KernelShape shape) {
  if (shape == KernelShape::kCpu) {
    return {{"product",
             {ProductWork(DType::kF32, 784, 1152, 128), ProductWork(DType::kF32, 197, 768, 768)},
             CandidatesOf("product.depth", {64, 128})}};
  }
  return {GpuProductTrial(DType::kF32),
          GpuProductTrial(DType::kF16),
          {"filter",
           {FilterWork(32, 56, 144, 3), FilterWork(32, 14, 672, 5)},
           CandidatesOf("filter.group", {64, 256})}};
}

}  // namespace opserve
