#include "kernels/ops/order/scan.h"

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/order/params.h"

namespace opserve {
namespace {

class ScanOp : public ModelOp {
 public:
  explicit ScanOp(const ScanOptions& options) : options_(options) {}

  absl::string_view name() const override { return "scan"; }
  std::string Key() const override {
    return KeyOf(options_.axis, options_.product, options_.exclusive, options_.reverse);
  }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    return std::vector{*operands[0]};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    RETURN_IF_ERROR(CheckArithmetic(x.dtype, device));
    const int64_t length = x.shape[options_.axis];
    const int64_t columns = Product(x.shape, options_.axis + 1, x.rank());
    const int64_t strips = IsCpu(device) ? CeilDiv(columns, SCAN_STRIP) : columns;
    const ScanParams params{.lines = call.jobs * Product(x.shape, 0, options_.axis) * strips,
                            .span = CeilDiv(4096, length * columns),
                            .length = length,
                            .columns = columns,
                            .strips = DivisorOf(strips),
                            .exclusive = options_.exclusive ? 1 : 0,
                            .reverse = options_.reverse ? 1 : 0};
    ProgramBuilder program("ops/order/scan.cl", device, GroupSize(device, SCAN_PARTS),
                           call.jobs * x.elements());
    program.DefineType("X", IsFloat(x.dtype) ? x.dtype : BitsType(x.dtype));
    program.Define("PRODUCT", options_.product ? 1 : 0);
    LaunchPlan plan;
    if (IsCpu(device)) {
      plan.launches.push_back(
          program.Call("scan", {kX, kY}, params, CeilDiv(params.lines, params.span)));
    } else if (length > 64 && columns < 32) {
      plan.launches.push_back(
          program.Call("scan_by_groups", {kX, kY}, params, params.lines * program.group_size()));
    } else {
      plan.launches.push_back(program.Call("scan", {kX, kY}, params, params.lines));
    }
    return plan;
  }

 private:
  const ScanOptions options_;
};

}  // namespace

OpPtr MakeScan(const ScanOptions& options) { return std::make_shared<ScanOp>(options); }

}  // namespace opserve
