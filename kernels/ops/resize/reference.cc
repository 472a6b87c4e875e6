// resize: a triangle filter round each output pixel's centre, cut off at the picture's edge.
#include <algorithm>
#include <cmath>

#include "selftest/reference/pictures.h"
#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

// The input pixels along one axis that an output pixel reads, and a spare one on each side, which
// a centre computed in f32 may just touch.
struct Footprint {
  Real centre;
  Real radius;
  int64_t begin;
  int64_t end;

  Footprint(int64_t position, int64_t inputs, int64_t outputs, bool antialias)
      : centre((position + 0.5L) * inputs / outputs - 0.5L),
        radius(antialias ? std::max<Real>(static_cast<Real>(inputs) / outputs, 1) : 1),
        begin(std::max<int64_t>(static_cast<int64_t>(centre - radius) - 1, 0)),
        end(std::min(static_cast<int64_t>(centre + radius) + 2, inputs)) {}

  Real Weight(int64_t input) const {
    return std::max<Real>(1 - std::abs(input - centre) / radius, 0);
  }

  // What coordinates and weights in f32 may cost, as a share of the largest pixel.
  Real Error() const { return (end / radius + (end - begin)) * 0x1p-21L; }
};

Result ComputeResize(const ResizeOptions& options, const Inputs& inputs) {
  const Tensor& x = *inputs[0];
  const Pictures in = Pictures::Of(x.spec.shape, options.layout);
  const Pictures out{{in.size.n, in.size.c, options.size[0], options.size[1]}, in.layout, in.rank};
  const auto at = [&x, in, out, antialias = options.antialias](int64_t index) {
    const Nchw to = out.PositionOf(index);
    const Footprint rows(to.h, in.size.h, out.size.h, antialias);
    const Footprint columns(to.w, in.size.w, out.size.w, antialias);
    Real sum = 0;
    Real weights = 0;
    Real largest = 0;
    for (int64_t h = rows.begin; h < rows.end; ++h) {
      for (int64_t w = columns.begin; w < columns.end; ++w) {
        const Real pixel = ValueAt(x, in.IndexOf({to.n, to.c, h, w}));
        if (!std::isfinite(pixel)) return Expected::Anything();
        const Real weight = rows.Weight(h) * columns.Weight(w);
        sum += weight * pixel;
        weights += weight;
        largest = std::max(largest, std::abs(pixel));
      }
    }
    if (!IsFloat(x.spec.dtype)) return Expected::Near(std::rint(sum / weights), 1, x.spec.dtype);
    return Expected::Near(sum / weights, largest * (rows.Error() + columns.Error()), x.spec.dtype);
  };
  return {{x.spec.dtype, out.shape(), x.spec.quantization}, at};
}

}  // namespace

void AddResizeReferences(References& references) { references.Add(ComputeResize); }

}  // namespace opserve::reference
