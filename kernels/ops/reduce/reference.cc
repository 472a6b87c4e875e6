// reduce_mean, reduce_sum and reduce_sum_square.
#include <algorithm>
#include <cmath>

#include "selftest/reference/registry.h"

namespace opserve::reference {
namespace {

enum class Kind { kMean, kSum, kSumSquare };

Wide DivideToNearestEven(Wide sum, Wide count) {
  const Wide magnitude = sum < 0 ? -sum : sum;
  Wide quotient = magnitude / count;
  const Wide twice_rest = 2 * (magnitude % count);
  if (twice_rest > count || (twice_rest == count && quotient % 2 == 1)) ++quotient;
  return sum < 0 ? -quotient : quotient;
}

class Reduction {
 public:
  Reduction(Kind kind, const ReduceOptions& options, const Tensor& x)
      : kind_(kind), rounding_(options.rounding), x_(x), y_{x.spec.dtype, {}, x.spec.quantization} {
    const int rank = x.spec.rank();
    for (int axis = 0; axis < rank; ++axis) {
      const bool reduced = !options.axes || std::ranges::any_of(*options.axes, [&](int64_t given) {
        return given == axis || given == axis - rank;
      });
      kept_.push_back(reduced ? 1 : x.spec.shape[axis]);
      reduced_.push_back(reduced ? x.spec.shape[axis] : 1);
      count_ *= reduced_.back();
      if (!reduced || options.keep_dims) y_.shape.push_back(kept_.back());
    }
    if (!options.y_scale.empty()) y_.quantization = {options.y_scale, options.y_zero_point};
  }

  const TensorSpec& spec() const { return y_; }

  Expected operator()(int64_t index) const {
    const int64_t first = IndexOf(PositionOf(index, kept_), x_.spec.shape);
    return IsFloat(y_.dtype) ? OfFloats(first) : OfIntegers(first);
  }

 private:
  Real Term(int64_t first, int64_t term) const {
    return ValueAt(x_, first + IndexOf(PositionOf(term, reduced_), x_.spec.shape));
  }

  Expected OfFloats(int64_t first) const {
    FloatSum sum(y_.dtype);
    for (int64_t i = 0; i < count_; ++i) {
      const Real term = Term(first, i);
      sum.Add(kind_ == Kind::kSumSquare ? term * term : term);
    }
    if (sum.MayOverflow()) return Expected::Anything();
    const Real divisor = kind_ == Kind::kMean ? count_ : 1;
    return Expected::Near(sum.value() / divisor, sum.Error(1e-5L) / divisor, y_.dtype);
  }

  Expected OfIntegers(int64_t first) const {
    const bool quantized = x_.spec.quantized();
    const Rounding usual = quantized ? Rounding::kNearestEven : Rounding::kTruncate;
    const bool truncate = kind_ == Kind::kMean && rounding_.value_or(usual) == Rounding::kTruncate;
    Wide sum = 0;
    for (int64_t i = 0; i < count_; ++i) {
      Wide term = static_cast<Wide>(Term(first, i));
      if (!truncate) term -= x_.spec.quantization.ZeroPointAt(0);
      if (kind_ == Kind::kSumSquare) {
        // One such square saturates every type, and a larger one could overflow the sum.
        term = std::clamp(term, -(Wide{1} << 33), Wide{1} << 33);
        term *= term;
      }
      sum += term;
    }
    if (truncate) {
      const Wide toward_zero = sum / count_;
      return Expected::Exactly(static_cast<Real>(toward_zero));
    }

    const int64_t divisor = kind_ == Kind::kMean ? count_ : 1;
    const int64_t zero_point = y_.quantization.ZeroPointAt(0);
    const Real x_scale = quantized ? x_.spec.quantization.scale[0] : 1;
    const Real y_scale = quantized ? y_.quantization.scale[0] : 1;
    if (!quantized || (kind_ != Kind::kSumSquare && x_scale == y_scale)) {
      const Wide exact = DivideToNearestEven(sum, divisor) + zero_point;
      return Expected::Exactly(RoundTo(static_cast<Real>(exact), y_.dtype));
    }
    const Real unit = kind_ == Kind::kSumSquare ? x_scale * x_scale : x_scale;
    const Real rescaled = static_cast<Real>(sum) * unit / y_scale / divisor;
    return Expected::Near(std::rint(rescaled) + zero_point, 1, y_.dtype);
  }

  Kind kind_;
  std::optional<Rounding> rounding_;
  const Tensor& x_;
  TensorSpec y_;
  Shape kept_;     // The shape of x with 1 for each reduced axis.
  Shape reduced_;  // The shape of x with 1 for each other axis.
  int64_t count_ = 1;
};

Result Reduce(Kind kind, const ReduceOptions& options, const Inputs& inputs) {
  const Reduction reduction(kind, options, *inputs[0]);
  return {reduction.spec(), reduction};
}

Result ComputeReduceMean(const ReduceMeanOptions& options, const Inputs& inputs) {
  return Reduce(Kind::kMean, options, inputs);
}

Result ComputeReduceSum(const ReduceSumOptions& options, const Inputs& inputs) {
  return Reduce(Kind::kSum, options, inputs);
}

Result ComputeReduceSumSquare(const ReduceSumSquareOptions& options, const Inputs& inputs) {
  return Reduce(Kind::kSumSquare, options, inputs);
}

}  // namespace

void AddReduceReferences(References& references) {
  references.Add(ComputeReduceMean);
  references.Add(ComputeReduceSum);
  references.Add(ComputeReduceSumSquare);
}

}  // namespace opserve::reference
