// What the operators that begin with a depthwise convolution have in common.
#pragma once

#include "kernels/convolution/windows.h"
#include "kernels/ops/depthwise/depthwise.h"
#include "kernels/public_op.h"

namespace opserve {

template <class Options>
class FilteringOp : public PublicOp<Options> {
 public:
  using PublicOp<Options>::PublicOp;

  OpPtr Absorb(const Op& producer, const TensorSpec& x) const final {
    return AbsorbPad(producer, x, this->options());
  }

  OpPtr BeforeTranspose(std::span<const int> perm, const Operands& operands) const final {
    Options moved = this->options();
    moved.weights_layout = weights_layout();
    return SwitchLayout(perm, *operands[0], moved.layout) ? MakeOp(moved) : nullptr;
  }

  // The fastest kernels of each layout read only the weights' layout that is usual with it.
  std::optional<Packing> Pack(const Operands& operands) const final {
    Options packed = this->options();
    packed.weights_layout = UsualWeightsLayout(packed.layout);
    if (packed.weights_layout == weights_layout()) return std::nullopt;
    const int rank = operands[1]->rank();
    const int turn = packed.weights_layout == WeightsLayout::k1hwo ? 1 : rank - 1;
    TransposeOptions rotation;
    for (int axis = 0; axis < rank; ++axis) rotation.perm.push_back((axis + turn) % rank);
    return Packing{1, {rotation}, MakeOp(packed)};
  }

 protected:
  // Those of the depthwise convolution's result.
  Dims FilteredLengths(std::span<const Dims> operands) const {
    const Dims& weights = operands[1];
    const size_t rank = weights.size();
    const bool oihw = weights_layout() == WeightsLayout::kOihw;
    return WindowedLengths(operands[0], this->options(), weights[oihw ? 0 : rank - 1],
                           std::span(weights).subspan(rank - (oihw ? 2 : 3), 2));
  }

 private:
  WeightsLayout weights_layout() const {
    return this->options().weights_layout.value_or(UsualWeightsLayout(this->options().layout));
  }
};

}  // namespace opserve
