// slice, whose every result is exact.

#include <algorithm>

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

// Follows the words of ONNX's Slice, and walks the range.
Shape SlicedIndices(Wide length, Wide start, Wide end, Wide step) {
  if (start < 0) start += length;
  if (end < 0) end += length;
  const Wide last = step > 0 ? length : length - 1;
  start = std::min(std::max<Wide>(start, 0), last);
  end = std::min(std::max<Wide>(end, step > 0 ? 0 : -1), last);
  Shape indices;
  for (Wide i = start; step > 0 ? i < end : i > end; i += step)
    indices.push_back(static_cast<int64_t>(i));
  return indices;
}

Result ComputeSlice(const SliceOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  TensorSpec y = x.spec;
  std::vector<Shape> sources;
  for (const int64_t length : y.shape) sources.push_back(SlicedIndices(length, 0, length, 1));
  for (int64_t i = 0; i < std::ssize(options.starts); ++i) {
    const int64_t axis = options.axes.empty() ? i : (options.axes[i] + y.rank()) % y.rank();
    sources[axis] = SlicedIndices(y.shape[axis], options.starts[i], options.ends[i],
                                  options.steps.empty() ? 1 : options.steps[i]);
    y.shape[axis] = std::ssize(sources[axis]);
  }
  if (const Quantization& pairs = x.spec.quantization; pairs.axis) {
    y.quantization = {.axis = pairs.axis};
    for (const int64_t i : sources[*pairs.axis].empty() ? Shape{0} : sources[*pairs.axis]) {
      y.quantization.scale.push_back(pairs.ScaleAt(i));
      y.quantization.zero_point.push_back(pairs.ZeroPointAt(i));
    }
  }
  return {y, [&x, shape = y.shape, sources](int64_t index) {
            Position at = PositionOf(index, shape);
            for (size_t axis = 0; axis < shape.size(); ++axis) at[axis] = sources[axis][at[axis]];
            return Expected::Bits(BitsAt(x, IndexOf(at, x.spec.shape)));
          }};
}

}  // namespace

void AddSliceReferences(References& references) { references.Add(ComputeSlice); }

}  // namespace opserve::reference
