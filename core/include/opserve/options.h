// The attributes of each operator. docs/operators.md says what they compute.
//
// `y_scale`, `y_zero_point` and `y_axis` give the quantization of the output, as in Quantization.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "opserve/enums.h"
#include "opserve/scalar.h"

namespace opserve {

struct PadOptions {
  std::vector<int64_t> before = {};  // One count for each axis. A negative count crops.
  std::vector<int64_t> after = {};
  PadMode mode = PadMode::kConstant;
  std::optional<Scalar> value = {};  // In stored units. By default 0, or the zero point.
  std::vector<float> y_scale = {};   // If given, it must be the quantization of x.
  std::vector<int64_t> y_zero_point = {};
  std::optional<int64_t> y_axis = {};
};

struct ReduceOptions {
  std::optional<std::vector<int64_t>> axes = {};  // Absent: all of them. Empty: none.
  bool keep_dims = false;
  std::optional<Rounding> rounding = {};  // Of an integer or quantized mean.
  std::vector<float> y_scale = {};        // By default the quantization of x.
  std::vector<int64_t> y_zero_point = {};
};
struct ReduceMeanOptions : ReduceOptions {};
struct ReduceSumOptions : ReduceOptions {};
struct ReduceSumSquareOptions : ReduceOptions {};

struct DepthwiseConvOptions {
  Layout layout = Layout::kNchw;
  std::optional<WeightsLayout> weights_layout = {};  // By default oihw with nchw, 1hwo with nhwc.
  std::vector<int64_t> stride = {1, 1};              // Height, width.
  std::vector<int64_t> dilation = {1, 1};
  std::vector<int64_t> pad = {0, 0, 0, 0};  // Top, bottom, left, right.
  AutoPad auto_pad = AutoPad::kNone;
  PadMode pad_mode = PadMode::kConstant;  // Or edge, or reflect.
  bool ceil_mode = false;
  Activation activation = Activation::kNone;
  std::vector<float> y_scale = {};  // Required if x is quantized.
  std::vector<int64_t> y_zero_point = {};
};

struct PointwiseConvOptions {
  Layout layout = Layout::kNchw;
  Activation activation = Activation::kNone;
  std::vector<float> y_scale = {};  // Required if x is quantized.
  std::vector<int64_t> y_zero_point = {};
};

// The attributes up to `activation` are those of the depthwise stage.
struct SeparableConvOptions {
  Layout layout = Layout::kNchw;
  std::optional<WeightsLayout> weights_layout = {};
  std::vector<int64_t> stride = {1, 1};
  std::vector<int64_t> dilation = {1, 1};
  std::vector<int64_t> pad = {0, 0, 0, 0};
  AutoPad auto_pad = AutoPad::kNone;
  PadMode pad_mode = PadMode::kConstant;
  bool ceil_mode = false;
  Activation activation = Activation::kNone;
  Activation pointwise_activation = Activation::kNone;
  std::vector<float> mid_scale = {};  // Of the intermediate. Required if x is quantized.
  std::vector<int64_t> mid_zero_point = {};
  std::vector<float> y_scale = {};
  std::vector<int64_t> y_zero_point = {};
};

struct ConvertOptions {
  std::optional<DType> y_dtype = {};  // Required.
  Overflow overflow = Overflow::kSaturate;
  Rounding rounding = Rounding::kTruncate;
  int64_t shift = 0;
  std::vector<float> y_scale = {};  // The output is quantized only if this is given.
  std::vector<int64_t> y_zero_point = {};
  std::optional<int64_t> y_axis = {};
};

struct TransposeOptions {
  std::vector<int64_t> perm = {};  // Empty: reverse the axes.
};

struct ReshapeOptions {
  std::vector<int64_t> shape = {};  // One entry may be -1.
};

struct ResizeOptions {
  std::vector<int64_t> size = {};  // Height, width.
  Layout layout = Layout::kNchw;
  bool antialias = false;
};

}  // namespace opserve
