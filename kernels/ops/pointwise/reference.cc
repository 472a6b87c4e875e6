// pointwise_conv, within the bound of a sum of products.

#include "selftest/reference/convolution.h"
#include "selftest/reference/pictures.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

Result ComputePointwiseConv(const PointwiseConvOptions& options, const Inputs& inputs) {
  return Pointwise(options, Known(*inputs[0]), *inputs[1], inputs[2]);
}

}  // namespace

Result Pointwise(const PointwiseConvOptions& options, const Result& x, const Tensor& weights,
                 const std::optional<Tensor>& bias) {
  const Pictures in = Pictures::Of(x.spec.shape, options.layout);
  Pictures out = in;
  out.size.c = weights.spec.shape[0];
  const Stage stage{x, weights, bias, options.activation,
                    TensorSpec{x.spec.dtype, out.shape(), {options.y_scale, options.y_zero_point}}};

  return {stage.y, [=](int64_t index) {
            const Nchw at = out.PositionOf(index);
            DotProduct dot(stage, at.c);
            for (int64_t c = 0; c < in.size.c; ++c) {
              dot.AddTap(in.IndexOf({at.n, c, at.h, at.w}), at.c * in.size.c + c);
            }
            return dot.Finish();
          }};
}

void AddPointwiseReferences(References& references) { references.Add(ComputePointwiseConv); }

}  // namespace opserve::reference
