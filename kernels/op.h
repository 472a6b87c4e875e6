// What every operator provides. Its functions are pure: they touch no device.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/device_traits.h"
#include "kernels/dim.h"
#include "kernels/launch_plan.h"
#include "opserve/operation.h"
#include "opserve/tensor_spec.h"

namespace opserve {

class Op;
using OpPtr = std::shared_ptr<const Op>;

// An operator's inputs, in the order of its signature. An Op's functions get canonical
// descriptions, with an entry for each operand, and those that are required present.
using Operands = std::vector<std::optional<TensorSpec>>;

// A step that its producer does as it stores y: activation(y + other), or the product. `other` has
// the description of y, and one tensor for each job. y is rounded to its type first, so the bytes
// are those of the separate step.
struct Epilogue {
  enum class Kind { kNone, kAdd, kMul };
  Kind kind = Kind::kNone;
  Activation activation = Activation::kNone;

  explicit operator bool() const { return kind != Kind::kNone; }
};

// One valid use of an operator, on a batch.
struct Invocation {
  Operands operands;
  std::vector<TensorSpec> outputs;
  // The buffer of each output, and of each operand that is `per_job`, holds the tensors of all jobs
  // one after another with no gaps. All jobs read the one tensor of any other operand. Weights are
  // never per job, and at least one operand is.
  int64_t jobs = 1;
  std::vector<bool> per_job = {};
  Epilogue epilogue = {};

  const TensorSpec& x() const { return *operands[0]; }
  const TensorSpec& y() const { return outputs[0]; }
  BufferRef epilogue_operand() const {
    return {BufferRef::Kind::kOperand, static_cast<int>(operands.size())};
  }
};

// What one job takes.
struct Work {
  double arithmetic = 0;     // Multiply-adds.
  int64_t table_bytes = 0;   // At most, besides the tables that repeat the operands' scales.
  bool of_matrices = false;  // Matrix units could do the arithmetic.
};

// How to rewrite one operand so that kernels can read it as it lies.
struct Packing {
  size_t operand;
  std::vector<Operation> steps;
  OpPtr op;  // Gives the same bytes from the rewritten operand.
};

// An operator with its attributes. Immutable. Call it through operators.h, which adds the checks
// that all operators share.
class Op {
 public:
  virtual ~Op() = default;

  virtual absl::string_view name() const = 0;
  virtual std::span<const OperandInfo> signature() const = 0;
  // Equal only for ops that compute the same.
  virtual std::string Key() const = 0;
  // Null if no RPC offers it.
  virtual const Operation* operation() const { return nullptr; }

  // The canonical description of each output, or INVALID_ARGUMENT.
  virtual absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const = 0;

  // The shapes of Infer, for operands whose lengths need not be known. They have passed Infer with
  // some lengths. An absent operand has none.
  virtual std::vector<Dims> InferLengths(std::span<const Dims> operands) const = 0;

  virtual Work WorkOf(const Invocation&) const { return {}; }

  // Never called for a view, or if all outputs are empty. Neither a job's bytes nor the programs
  // may depend on the number of jobs, and the bytes may not depend on the group size. UNIMPLEMENTED
  // if the device cannot do it.
  virtual absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                          const DeviceTraits& device) const = 0;

  // Whether its one output is the very bytes of its first operand.
  virtual bool IsView() const { return false; }
  virtual bool TakesNegativeScales() const { return false; }
  // If its kernels can set a job's flag in kFaults: what is then wrong with that job's data.
  virtual absl::string_view fault() const { return ""; }

  // The rest offer rewrites to the graph's passes. None may change a byte of a result, whatever the
  // lengths of the operands.

  // The op that takes the operand `x` of `producer` in place of the result of `producer`.
  virtual OpPtr Absorb(const Op& /*producer*/, const TensorSpec& /*x*/) const { return nullptr; }

  // The op that also computes `operand`, which `producer` makes. It takes the other operands, and
  // then those of `producer`.
  virtual OpPtr Inline(size_t /*operand*/, const Op& /*producer*/) const { return nullptr; }

  // The op `f` for which this(transpose(x, perm)) is transpose(f(x), perm). `operands` are its own.
  // Where it has several data operands, that holds if all but scalars are transposed alike.
  virtual OpPtr BeforeTranspose(std::span<const int> /*perm*/, const Operands&) const {
    return nullptr;
  }

  virtual std::optional<Packing> Pack(const Operands&) const { return std::nullopt; }

  // If its two operands have one description: the epilogue that does the same.
  virtual Epilogue AsEpilogue(const Operands&) const { return {}; }
  virtual bool TakesEpilogue(const Operands&) const { return false; }
};

// The attributes of `op`, if it is that public operator.
template <class Options>
const Options* OptionsOf(const Op& op) {
  return std::get_if<Options>(op.operation());
}

}  // namespace opserve
