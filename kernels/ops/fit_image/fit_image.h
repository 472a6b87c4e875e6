// Makes one decoded image, of any size, into the input of a model.
#pragma once

#include <vector>

#include "kernels/op.h"

namespace opserve {

struct FittedImage {
  TensorSpec spec;  // Of the result. Its elements take up to 4 bytes.
  int64_t height = 0;
  int64_t width = 0;
  Layout layout = Layout::kNchw;
  bool reversed = false;    // The channels: blue comes first.
  uint8_t fill = 0;         // The level where the image does not cover the result.
  bool transposed = false;  // The sheets are.
  // For each of 1 or 3 channels, the bits of the element for each of the 256 levels.
  std::vector<uint32_t> elements = {};
};

// Its operand is a sheet (sheet.h) as s32 [words], with at most `rows` rows of pixels. A sheet
// holds its own geometry, so images of different sizes share a plan and a batch.
OpPtr MakeFitImageOp(FittedImage result, int64_t rows);

}  // namespace opserve
