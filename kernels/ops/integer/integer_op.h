// What the integer product and filter share on the host.
#pragma once

#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/integer/integer.h"

namespace opserve {

class IntegerOp : public ModelOp {
 protected:
  IntegerOp(const IntegerAxis& down, const IntegerAxis& across, const IntegerEnding& ending)
      : down_(down), across_(across), ending_(ending) {}

  std::string CommonKey() const;
  int64_t taps() const { return down_.taps.value * across_.taps.value; }
  IntegerStoreParams StoreOf(const Invocation& call) const;
  ProgramBuilder ProgramOf(std::string source, const Invocation& call,
                           const DeviceTraits& device) const;
  // All operands, and then y.
  static std::vector<BufferRef> BuffersOf(const Invocation& call);
  static ColumnOperand ColumnOperandOf(const Invocation& call, size_t operand);

  const IntegerAxis down_, across_;
  const IntegerEnding ending_;
};

}  // namespace opserve
