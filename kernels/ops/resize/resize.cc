#include "kernels/ops/resize/resize.h"

#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/ops/resize/params.h"

namespace opserve {
namespace {

// Planning makes a table entry for each row and column, and f32 coordinates must tell them apart.
constexpr int64_t kMaxLength = int64_t{1} << 22;

// The weights of one output: a triangle about its centre, which with `antialias` widens as the
// picture shrinks. Coordinates are of the type Real, as in PyTorch. Gives the first input's index.
template <class Real>
int64_t Weigh(int64_t output, Real scale, int64_t x_length, bool antialias,
              std::vector<Real>& weights) {
  const Real centre = scale * (static_cast<Real>(output) + Real{0.5});
  if (!antialias) {
    const Real source = std::max(centre - Real{0.5}, Real{0});
    const int64_t first = std::min(static_cast<int64_t>(source), x_length - 1);
    const Real fraction = first == x_length - 1 ? 0 : source - static_cast<Real>(first);
    weights = fraction == 0 ? std::vector<Real>{1} : std::vector<Real>{1 - fraction, fraction};
    return first;
  }
  const Real radius = std::max(scale, Real{1});
  auto first = std::clamp<int64_t>(std::llround(centre - radius), 0, x_length - 1);
  auto end = std::clamp<int64_t>(std::llround(centre + radius), first + 1, x_length);
  const auto triangle = [&](int64_t i) {
    return static_cast<Real>(
        std::max(0.0, 1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius));
  };
  // An input with no weight is not read, since an infinity there would give NaN.
  while (end - first > 1 && triangle(first) == 0) ++first;
  while (end - first > 1 && triangle(end - 1) == 0) --end;
  weights.clear();
  double total = 0;
  for (int64_t i = first; i < end; ++i) total += weights.emplace_back(triangle(i));
  for (Real& weight : weights) weight = static_cast<Real>(weight / total);
  return first;
}

int64_t TapsOf(int64_t x_length, int64_t y_length, bool antialias) {
  return antialias ? 2 * CeilDiv(x_length, y_length) + 2 : 2;
}

// Adds the two tables of a pass, and sets its `taps`.
template <class Real, class Weight = Real>
std::pair<BufferRef, BufferRef> AddTables(bool antialias, ResizeParams& params, LaunchPlan& plan) {
  const int64_t y_length = params.y_length.value;
  const Real scale = static_cast<Real>(params.x_length) / static_cast<Real>(y_length);
  params.taps = TapsOf(params.x_length, y_length, antialias);
  std::vector<int64_t> spans;
  std::vector<Weight> table(y_length * params.taps);
  std::vector<Real> weights;
  for (int64_t output = 0; output < y_length; ++output) {
    spans.push_back(Weigh(output, scale, params.x_length, antialias, weights));
    spans.push_back(std::min(std::ssize(weights), params.taps));
    std::copy_n(weights.begin(), spans.back(), &table[output * params.taps]);
  }
  const BufferRef first = AddTable(plan, spans);
  return {first, AddTable(plan, table)};
}

}  // namespace

absl::StatusOr<TensorSpec> ResizeOutput(const TensorSpec& x, const ResizeOptions& options) {
  if (!IsFloat(x.dtype) && x.dtype != DType::kU8 && x.dtype != DType::kU16) {
    return Invalid("x is ", Name(x.dtype), "; it must be u8, u16, f16, bf16, f32 or f64");
  }
  RETURN_IF_ERROR(CheckPerTensor("x", x));
  RETURN_IF_ERROR(CheckList("size", options.size, 2, 1, "height, width"));
  ASSIGN_OR_RETURN(Picture picture, PictureOf(x.shape, options.layout));
  if (picture.height == 0 || picture.width == 0) {
    return Invalid("x ", ToString(x.shape), " (", Name(options.layout), ") has no pixels to scale");
  }
  if (std::max({picture.height, picture.width, options.size[0], options.size[1]}) > kMaxLength) {
    return Invalid("size ", ToString(options.size), " and the sides of x ", ToString(x.shape),
                   " must be at most ", kMaxLength);
  }
  picture.height = options.size[0];
  RETURN_IF_ERROR(
      CheckSpec("x at its new height", {DType::kF64, ShapeOf(picture, options.layout, 4)})
          .status());
  picture.width = options.size[1];
  return CheckSpec("y", {x.dtype, ShapeOf(picture, options.layout, x.rank()), x.quantization});
}

double ResizeArithmetic(const TensorSpec& x, const ResizeOptions& options) {
  const Picture in = *PictureOf(x.shape, options.layout);
  const auto pass = [&](int64_t width, int64_t x_length, int64_t y_length) {
    return static_cast<double>(width * TapsOf(x_length, y_length, options.antialias));
  };
  return static_cast<double>(in.batch * in.channels * options.size[0]) *
         (pass(in.width, in.height, options.size[0]) +
          pass(options.size[1], in.width, options.size[1]));
}

int64_t ResizeTableBytes(const TensorSpec& x, const ResizeOptions& options) {
  const Picture in = *PictureOf(x.shape, options.layout);
  const auto pass = [&](int64_t x_length, int64_t y_length) {
    constexpr int64_t kSpan = 2 * sizeof(int64_t);
    const int64_t weight = x.dtype == DType::kF64 ? 8 : 4;
    return y_length * (kSpan + weight * TapsOf(x_length, y_length, options.antialias));
  };
  return pass(in.height, options.size[0]) + pass(in.width, options.size[1]);
}

absl::StatusOr<LaunchPlan> PlanResize(const TensorSpec& x, const ResizeOptions& options,
                                      int64_t jobs, const DeviceTraits& device) {
  RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
  ASSIGN_OR_RETURN(const Picture in, PictureOf(x.shape, options.layout));
  const int64_t pixel = options.layout == Layout::kNhwc ? in.channels : 1;
  const int64_t rows = jobs * in.batch * in.channels * options.size[0];
  ResizeParams height{rows * in.width, in.height, DivisorOf(options.size[0]),
                      DivisorOf(in.width * pixel), 0};
  ResizeParams width{rows * options.size[1], in.width, DivisorOf(options.size[1]), DivisorOf(pixel),
                     0};

  ProgramBuilder program("ops/resize/resize.cl", device, GroupSize(device, 256),
                         std::max({x.elements() * jobs, height.count, width.count}));
  program.DefineType("X", x.dtype);
  LaunchPlan plan;
  const bool f64 = x.dtype == DType::kF64;
  const BufferRef mid = AddScratch(plan, height.count * (f64 ? 8 : 4));
  // Coordinates in f32 would put a large u16 picture off by many levels.
  const auto add_tables = f64                      ? AddTables<double>
                          : x.dtype == DType::kU16 ? AddTables<double, float>
                                                   : AddTables<float>;
  const auto add_pass = [&](const char* kernel, BufferRef from, BufferRef to,
                            ResizeParams& params) {
    const auto [spans, weights] = add_tables(options.antialias, params, plan);
    plan.launches.push_back(program.Call(kernel, {from, spans, weights, to}, params,
                                         CeilDiv(params.count, IsCpu(device) ? CPU_RUN : 1)));
  };
  add_pass("resize_height", kX, mid, height);
  add_pass("resize_width", mid, kY, width);
  return plan;
}

}  // namespace opserve
