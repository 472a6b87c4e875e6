#include "kernels/ops/indexing/locate.h"

#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/indexing/params.h"

namespace opserve {
namespace {

static_assert(INDEXED_AXES == kMaxRank);

class LocateOp : public ModelOp {
 public:
  explicit LocateOp(Locator locator) : locator_(std::move(locator)) {}

  absl::string_view name() const override { return "locate"; }
  std::string Key() const override { return KeyOf(locator_.box, locator_.indexed); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands&) const override {
    return std::vector{TensorSpec{DType::kS64, {locator_.box.elements()}}};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const auto& [box, indexed] = locator_;
    LocateParams params{};
    params.count = call.y().elements() * call.jobs;
    params.span = IsCpu(device) ? 4096 : 1;
    params.tuple = indexed.rank();
    for (int axis = box.rank() - 1; axis >= 0; --axis) {
      if (box.shape[axis] == 1) continue;
      IndexedAxis* const inner = params.rank > 0 ? &params.box[params.rank - 1] : nullptr;
      if (inner != nullptr && inner->stride * inner->length.value == box.strides[axis]) {
        inner->length = DivisorOf(inner->length.value * box.shape[axis]);
      } else {
        params.box[params.rank++] = {DivisorOf(box.shape[axis]), box.strides[axis]};
      }
    }
    for (int axis = 0; axis < indexed.rank(); ++axis) {
      params.indexed[axis] = {DivisorOf(indexed.shape[axis]), indexed.strides[axis]};
    }
    ProgramBuilder program("ops/indexing/locate.cl", device, GroupSize(device, 256),
                           params.count * params.tuple);
    program.DefineType("INDICES", call.x().dtype);
    LaunchPlan plan;
    plan.launches.push_back(
        program.Call("locate", {kX, kY, kFaults}, params, CeilDiv(params.count, params.span)));
    return plan;
  }

  absl::string_view fault() const override {
    return "an index is out of range for the axis that it refers to";
  }

 private:
  const Locator locator_;
};

}  // namespace

OpPtr MakeLocate(Locator locator) { return std::make_shared<LocateOp>(std::move(locator)); }

}  // namespace opserve
