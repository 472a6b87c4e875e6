// Each run of neighbouring reduced axes takes one pass or more, since an item folds only so many
// terms. The passes follow from one job's shape alone.

#include "kernels/ops/fold/fold.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/model_op.h"
#include "kernels/ops/fold/params.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

struct FoldPass {
  int64_t slabs, length, inner, splits;
};

int64_t FoldSplits(int64_t length, int64_t inner, const DeviceTraits& device) {
  constexpr int64_t kMostTerms = 64;
  // Enough to fill a vector or a warp, if the axis is long enough to pay for one more pass.
  const int64_t filling = CeilDiv(IsCpu(device) ? SWEEP_CPU_LANES : 32, inner);
  return std::max(CeilDiv(length, kMostTerms), length >= 3 * filling ? filling : 1);
}

std::vector<FoldPass> FoldPasses(Shape shape, const std::vector<bool>& reduced,
                                 const DeviceTraits& device) {
  const int rank = static_cast<int>(shape.size());
  std::vector<FoldPass> passes;
  for (int first = 0; first < rank; ++first) {
    int end = first;
    while (end < rank && (reduced[end] || shape[end] == 1)) ++end;
    const int64_t inner = Product(shape, end, rank);
    for (int64_t length = Product(shape, first, end); length > 1; length = passes.back().splits) {
      passes.push_back(
          {Product(shape, 0, first), length, inner, FoldSplits(length, inner, device)});
    }
    std::fill(shape.begin() + first, shape.begin() + end, 1);
  }
  if (passes.empty()) passes.push_back({1, 1, Product(shape, 0, rank), 1});
  return passes;
}

class FoldOp : public ModelOp {
 public:
  FoldOp(FoldKind kind, std::vector<bool> reduced) : kind_(kind), reduced_(std::move(reduced)) {}

  absl::string_view name() const override { return "fold"; }
  std::string Key() const override {
    return KeyOf(kind_, std::vector<char>(reduced_.begin(), reduced_.end()));
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    TensorSpec y = *operands[0];
    for (int axis = 0; axis < y.rank(); ++axis) {
      if (reduced_[axis]) y.shape[axis] = 1;
    }
    if (finds_index()) y.dtype = DType::kS64;
    if (moments()) y.dtype = RealTypeOf(y.dtype);
    return std::vector(moments() ? 2 : 1, y);
  }

  Work WorkOf(const Invocation& call) const override {
    return {.arithmetic = 4 * static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    ProgramBuilder program(moments() ? "ops/fold/moments.cl" : "ops/fold/fold.cl", device,
                           GroupSize(device, 128), x.elements() * call.jobs);
    program.DefineType("X", x.dtype);
    program.Define("PRODUCT", kind_ == FoldKind::kProduct).Define("INDEX", finds_index());

    // The sizes of what a pass leaves for the next, for each of its results.
    std::vector<int> planes(moments() ? 3 : 1, std::max(SizeOf(x.dtype), 4));
    if (finds_index()) planes.push_back(sizeof(int64_t));

    LaunchPlan plan;
    const std::vector<FoldPass> passes = FoldPasses(x.shape, reduced_, device);
    std::vector<BufferRef> in{kX, kNoBuffer, kNoBuffer};
    for (const FoldPass& pass : passes) {
      const int64_t slabs = pass.slabs * call.jobs;
      const int64_t width = pass.splits * pass.inner;
      const auto terms = static_cast<double>(CeilDiv(pass.length, pass.splits));
      const FoldParams params{
          .sweep = SweepOf(slabs, width, terms, device),
          .slab = pass.length * pass.inner,
          .end = slabs * pass.length * pass.inner,
          .inner = DivisorOf(pass.inner),
          .first = &pass == &passes.front(),
          .last = &pass == &passes.back(),
          .least = kind_ == FoldKind::kMin || kind_ == FoldKind::kFirstMin ||
                   kind_ == FoldKind::kLastMin,
          .direction = kind_ == FoldKind::kLastMax || kind_ == FoldKind::kLastMin ? 1 : -1,
          .centered = kind_ == FoldKind::kMomentsAboutMean};
      std::vector<BufferRef> out(in.size(), kNoBuffer);
      for (size_t i = 0; i < (params.last ? call.outputs.size() : planes.size()); ++i) {
        out[i] = params.last ? OutputAt(static_cast<int>(i))
                             : AddScratch(plan, slabs * width * planes[i]);
      }
      in.insert(in.end(), out.begin(), out.end());
      plan.launches.push_back(program.Call("fold", in, params, ItemsOf(params.sweep)));
      in = out;
    }
    return plan;
  }

 private:
  bool moments() const { return kind_ >= FoldKind::kMomentsAboutMean; }
  bool finds_index() const { return kind_ >= FoldKind::kFirstMax && !moments(); }

  const FoldKind kind_;
  const std::vector<bool> reduced_;
};

}  // namespace

OpPtr MakeFold(FoldKind kind, std::vector<bool> reduced) {
  return std::make_shared<FoldOp>(kind, std::move(reduced));
}

}  // namespace opserve
