#include "opserve/operation.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"

namespace opserve {
namespace {

constexpr std::array<OperandInfo, 1> kUnary{{{"x"}}};
constexpr std::array<OperandInfo, 3> kConvolution{{{"x"}, {"weights"}, {"bias", false}}};
constexpr std::array<OperandInfo, 5> kSeparable{
    {{"x"}, {"weights"}, {"bias", false}, {"pointwise_weights"}, {"pointwise_bias", false}}};

}  // namespace

std::span<const OperatorInfo> Operators() {
  // Never destroyed, since threads may still use it while the process exits.
  static const auto& operators = *new std::array<OperatorInfo, std::variant_size_v<Operation>>{{
      {"pad", "Pad or crop each axis", kUnary, PadOptions{}},
      {"reduce_mean", "Average over axes", kUnary, ReduceMeanOptions{}},
      {"reduce_sum", "Sum over axes", kUnary, ReduceSumOptions{}},
      {"reduce_sum_square", "Sum the squares over axes", kUnary, ReduceSumSquareOptions{}},
      {"depthwise_conv", "Filter each channel by itself", kConvolution, DepthwiseConvOptions{}},
      {"convert", "Change the type, quantize or dequantize", kUnary, ConvertOptions{}},
      {"pointwise_conv", "Mix the channels of each pixel", kConvolution, PointwiseConvOptions{}},
      {"separable_conv", "A depthwise, then a pointwise convolution", kSeparable,
       SeparableConvOptions{}},
      {"transpose", "Reorder the axes", kUnary, TransposeOptions{}},
      {"reshape", "Give the same elements another shape", kUnary, ReshapeOptions{}},
      {"resize", "Scale pictures bilinearly", kUnary, ResizeOptions{}},
  }};
  return operators;
}

const OperatorInfo& InfoOf(const Operation& operation) { return Operators()[operation.index()]; }

absl::StatusOr<const OperatorInfo*> FindOperator(absl::string_view name) {
  std::vector<absl::string_view> known;
  for (const OperatorInfo& info : Operators()) {
    if (info.name == name) return &info;
    known.push_back(info.name);
  }
  return absl::NotFoundError(absl::StrCat("there is no operator \"", Printable(name),
                                          "\"; there are ", absl::StrJoin(known, ", ")));
}

}  // namespace opserve
