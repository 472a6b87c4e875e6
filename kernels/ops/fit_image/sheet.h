// The operand of fit_image: the part of an image that is needed, with the weights that scale it.
#pragma once

#include <span>
#include <vector>

#include "kernels/ops/fit_image/params.h"
#include "opserve/tensor.h"

namespace opserve {

// As in Pillow, each widens when the image shrinks.
enum class ImageFilter { kBilinear, kBicubic, kLanczos };

// One axis of an image is scaled to `scaled` pixels, and the result has `length` of those from
// `offset` on. It may reach past both ends, but must overlap them.
struct ImageWindow {
  int64_t scaled = 0;
  int64_t offset = 0;
  int64_t length = 0;
};

class Sheet {
 public:
  // `image` is u8 or u16 [1,H,W,C]: grey or RGB, and then perhaps alpha, which is ignored.
  Sheet(Tensor image, ImageFilter filter, ImageWindow down, ImageWindow across);

  // Pillow 13 scales an image down first if its height shrinks by over twice as many pixels as its
  // width. That rounds differently, so the sheet then holds it transposed.
  bool transposed() const { return transposed_; }
  int64_t words() const;
  int64_t rows() const { return header_.rows; }

  // With `grey`, colours become their luma.
  void Write(bool grey, int32_t* to) const;

 private:
  // Adds a table, and gives the first pixel and the number of pixels that it reads.
  std::pair<int64_t, int64_t> AddAxis(int64_t pixels, ImageFilter filter, ImageWindow window,
                                      FitAxis& axis);

  const Tensor image_;
  bool transposed_ = false;
  FitHeader header_{};
  std::vector<int32_t> tables_;
  int64_t top_ = 0;
  int64_t left_ = 0;
};

}  // namespace opserve
