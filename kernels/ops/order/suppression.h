// Non-maximum suppression: picks boxes by falling score, and drops those that overlap a picked one.
#pragma once

#include "kernels/op.h"

namespace opserve {

// Its operands are f32: boxes [images, n, 4], scores [images, classes, n], the greatest allowed
// intersection over union, and optionally the score that a box must exceed. A box is two opposite
// corners, or if `centred` its centre and size.
//
// Each class of each image has `most` slots, from 1 to n. It gives the image, class and box of each
// slot as s64 [slots, 3], and as bool [slots] whether the slot is used.
OpPtr MakeSuppression(int64_t most, bool centred);

}  // namespace opserve
