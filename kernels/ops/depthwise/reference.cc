// depthwise_conv, within the bound of a sum of products.

#include "selftest/reference/border.h"
#include "selftest/reference/convolution.h"
#include "selftest/reference/pictures.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {

Result Depthwise(const DepthwiseConvOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  const Shape& shape = inputs[1]->spec.shape;
  const size_t rank = shape.size();
  const bool oihw = options.weights_layout ? options.weights_layout == WeightsLayout::kOihw
                                           : options.layout == Layout::kNchw;
  const Pictures filters =
      oihw ? Pictures{{1, shape[0], shape[rank - 2], shape[rank - 1]}, Layout::kNchw, 3}
           : Pictures{{1, shape[rank - 1], shape[rank - 3], shape[rank - 2]}, Layout::kNhwc, 3};
  const Pictures in = Pictures::Of(x.spec.shape, options.layout);
  const WindowPath rows = PathOf(options, 0, in.size.h, filters.size.h);
  const WindowPath columns = PathOf(options, 1, in.size.w, filters.size.w);
  const Pictures out{
      {in.size.n, filters.size.c, rows.outputs, columns.outputs}, in.layout, in.rank};
  const Stage stage{Known(x), *inputs[1], inputs[2], options.activation,
                    TensorSpec{x.spec.dtype, out.shape(), {options.y_scale, options.y_zero_point}}};

  return {stage.y, [=](int64_t index) {
            const Nchw at = out.PositionOf(index);
            const int64_t channel = at.c / (out.size.c / in.size.c);
            DotProduct dot(stage, at.c);
            for (int64_t i = 0; i < filters.size.h; ++i) {
              for (int64_t j = 0; j < filters.size.w; ++j) {
                const int64_t row = at.h * options.stride[0] + i * options.dilation[0];
                const int64_t column = at.w * options.stride[1] + j * options.dilation[1];
                const auto h = BorderSource(row - rows.before, in.size.h, options.pad_mode);
                const auto w = BorderSource(column - columns.before, in.size.w, options.pad_mode);
                std::optional<int64_t> source;
                if (h && w) source = in.IndexOf({at.n, channel, *h, *w});
                dot.AddTap(source, filters.IndexOf({0, at.c, i, j}));
              }
            }
            return dot.Finish();
          }};
}

void AddDepthwiseReferences(References& references) { references.Add(Depthwise); }

}  // namespace opserve::reference
