// Attention in one launch, with no matrix of scores in memory.
#pragma once

#include <optional>

#include "kernels/op.h"
#include "kernels/ops/attention/params.h"
#include "kernels/view.h"

namespace opserve {

// softmax(scale * q kt + mask) v, computed in f32. The views have the same outer axes, up to
// ATTENTION_OUTER_AXES, and no length is 0.
struct Attending {
  View q;                    // [outer..., queries, depth]
  View kt;                   // [outer..., depth, keys]
  View v;                    // [outer..., keys, width]
  std::optional<View> mask;  // [outer..., queries, keys]
  float scale = 1;
  bool clear_nans = false;  // A query whose weights are NaN, as when it sees no key, gives zeros.
};

bool SuitsAttention(DType type, int64_t depth, int64_t width);

// The operands are the buffers of the views. y is [the first outer axis, queries, the other outer
// axes..., width], since models put the heads of a query side by side next.
OpPtr MakeAttentionOp(Attending attending);

}  // namespace opserve
