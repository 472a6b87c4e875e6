#include "kernels/ops/fit_image/fit_image.h"

#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/fit_image/params.h"

namespace opserve {
namespace {

class FitImageOp : public ModelOp {
 public:
  FitImageOp(FittedImage result, int64_t rows) : y_(std::move(result)), rows_(rows) {}

  absl::string_view name() const override { return "fit_image"; }
  std::string Key() const override {
    return KeyOf(y_.spec, y_.layout, y_.transposed, y_.reversed, y_.fill, y_.elements, rows_);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands&) const override {
    return std::vector{y_.spec};
  }

  Work WorkOf(const Invocation& call) const override {
    constexpr double kProductsOfPixel = 12;
    return {.arithmetic =
                kProductsOfPixel * static_cast<double>(call.x().elements() + y_.height * y_.width)};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const int64_t channels = std::ssize(y_.elements) / 256;
    const bool planar = y_.layout == Layout::kNchw;
    int64_t height = y_.height, width = y_.width;
    int64_t pixel_step = planar ? 1 : channels, row_step = width * pixel_step;
    if (y_.transposed) std::swap(height, width), std::swap(pixel_step, row_step);
    const int64_t bands = CeilDiv(rows_, FIT_RUN), runs = CeilDiv(width, FIT_RUN);
    const FitParams p{.jobs = call.jobs,
                      .sheet_words = call.x().elements(),
                      .bands = DivisorOf(bands),
                      .height = DivisorOf(height),
                      .runs = DivisorOf(runs),
                      .column_items = DivisorOf(IsCpu(device) ? 1 : runs * FIT_RUN),
                      .run_items = DivisorOf(IsCpu(device) ? 1 : runs),
                      .width = width,
                      .channels = channels,
                      .channel_step = planar ? y_.height * y_.width : 1,
                      .pixel_step = pixel_step,
                      .row_step = row_step,
                      .reversed = y_.reversed,
                      .fill = y_.fill};
    const int64_t narrowed_words = call.jobs * bands * runs * FIT_RUN * FIT_RUN;
    LaunchPlan plan;
    const BufferRef narrowed = AddScratch(plan, 4 * narrowed_words);
    ProgramBuilder program(
        "ops/fit_image/fit_image.cl", device, GroupSize(device, 128),
        std::max({narrowed_words, call.jobs * p.sheet_words, call.jobs * call.y().elements()}));
    program.DefineType("Y", BitsType(y_.spec.dtype));
    plan.launches = {
        program.Call("fit_across", {kX, narrowed}, p, call.jobs * bands * p.column_items.value),
        program.Call("fit_down", {kX, narrowed, AddTable(plan, y_.elements), kY}, p,
                     call.jobs * height * p.run_items.value)};
    return plan;
  }

 private:
  const FittedImage y_;
  const int64_t rows_;
};

}  // namespace

OpPtr MakeFitImageOp(FittedImage result, int64_t rows) {
  return std::make_shared<FitImageOp>(std::move(result), rows);
}

}  // namespace opserve
