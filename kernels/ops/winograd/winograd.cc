#include "kernels/ops/winograd/winograd.h"

#include "kernels/model_op.h"
#include "kernels/sweep/sweep.h"

namespace opserve {
namespace {

int64_t TilesAlong(int64_t pixels) { return CeilDiv(pixels, WINOGRAD_TILE); }
int64_t TilesOf(const Shape& y) { return y[0] * TilesAlong(y[1]) * TilesAlong(y[2]); }

// `image` is the one that the kernel reads or writes.
LaunchPlan PlanTransform(const char* kernel, std::vector<BufferRef> buffers, const Shape& y,
                         const Shape& image, WinogradParams p, const Invocation& call,
                         const DeviceTraits& device) {
  p.sweep = SweepOf(call.jobs * TilesOf(y), image[3], 2 * kWinogradPlanes, device);
  p.across = DivisorOf(TilesAlong(y[2]));
  p.down = DivisorOf(TilesAlong(y[1]));
  p.job_tiles = DivisorOf(TilesOf(y));
  p.height = image[1];
  p.width = image[2];
  ProgramBuilder program("ops/winograd/winograd.cl", device, GroupSize(device, 128),
                         call.jobs * std::max(call.x().elements(), call.y().elements()));
  program.DefineType("X", DType::kF32);
  LaunchPlan plan;
  plan.launches.push_back(program.Call(kernel, std::move(buffers), p, ItemsOf(p.sweep)));
  return plan;
}

class WinogradInOp : public ModelOp {
 public:
  WinogradInOp(Shape y, int64_t top, int64_t left) : y_(std::move(y)), top_(top), left_(left) {}

  absl::string_view name() const override { return "winograd_in"; }
  std::string Key() const override { return KeyOf(y_, top_, left_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{
        TensorSpec{DType::kF32, {kWinogradPlanes, TilesOf(y_), operands[0]->shape[3]}}};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    WinogradParams p{};
    p.tiles_step = call.y().elements();
    p.top = top_;
    p.left = left_;
    return PlanTransform("winograd_in", {kX, kY}, y_, call.x().shape, p, call, device);
  }

 private:
  const Shape y_;
  const int64_t top_, left_;
};

class WinogradOutOp : public ModelOp {
 public:
  WinogradOutOp(Shape y, float least, float most) : y_(std::move(y)), least_(least), most_(most) {}

  absl::string_view name() const override { return "winograd_out"; }
  std::string Key() const override { return KeyOf(y_, least_, most_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands&) const override {
    return std::vector{TensorSpec{DType::kF32, y_}};
  }

  Work WorkOf(const Invocation& call) const override {
    return {static_cast<double>(call.x().elements())};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    WinogradParams p{};
    p.has_residual = call.operands[2].has_value();
    p.tiles_step = JobStride(call, 0);
    p.residual_step = JobStride(call, 2);
    p.y_step = call.y().elements();
    p.least = least_;
    p.most = most_;
    const BufferRef residual = call.operands[2] ? InputAt(2) : kNoBuffer;
    return PlanTransform("winograd_out", {kX, InputAt(1), residual, kY}, y_, y_, p, call, device);
  }

 private:
  const Shape y_;
  const float least_, most_;
};

}  // namespace

std::vector<float> WinogradWeightTransform() {
  constexpr std::array<std::array<double, 3>, WINOGRAD_SPAN> kAlongOneAxis{
      {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4}, {1, 2, 4}, {1, -2, 4}, {0, 0, 24}}};  // In 24ths.
  std::vector<float> transform;
  for (const auto& down : kAlongOneAxis) {
    for (const auto& across : kAlongOneAxis) {
      for (int tap = 0; tap < 9; ++tap) {
        transform.push_back(static_cast<float>(down[tap / 3] * across[tap % 3] / (24 * 24)));
      }
    }
  }
  return transform;
}

OpPtr MakeWinogradInOp(Shape y, int64_t top, int64_t left) {
  return std::make_shared<WinogradInOp>(std::move(y), top, left);
}

OpPtr MakeWinogradOutOp(Shape y, float least, float most) {
  return std::make_shared<WinogradOutOp>(std::move(y), least, most);
}

}  // namespace opserve
