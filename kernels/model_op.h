// The base of the operators that only imported models use. They have no RPC.
#pragma once

#include <array>

#include "kernels/key.h"
#include "kernels/op.h"

namespace opserve {

// An importer makes it for operands whose lengths are all known, and has checked the model's node.
// It takes any number of operands, of which the first is present. Each is data: the batch has one
// for each job, or one for all, as Invocation::per_job says.
class ModelOp : public Op {
 public:
  std::span<const OperandInfo> signature() const final {
    static constexpr std::array kOperands{
        OperandInfo{.name = "x", .required = false, .repeated = true}};
    return kOperands;
  }
  std::vector<Dims> InferLengths(std::span<const Dims>) const final { return {}; }

  // The elements from one job's part of an operand's buffer to the next job's.
  static int64_t JobStride(const Invocation& call, size_t operand) {
    return call.per_job[operand] && call.operands[operand] ? call.operands[operand]->elements() : 0;
  }

 protected:
  // A key that starts with the operator's name.
  template <class... T>
  std::string KeyOf(const T&... attributes) const {
    return KeyWriter().Add(std::string(name()), attributes...).Take();
  }

  static constexpr BufferRef InputAt(int index) { return {BufferRef::Kind::kOperand, index}; }
  static constexpr BufferRef OutputAt(int index) { return {BufferRef::Kind::kOutput, index}; }
};

}  // namespace opserve
