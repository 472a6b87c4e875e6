// The base of the operators that have an RPC, and the registry that finds them.
//
// Each folder kernels/ops/two_words defines `void AddTwoWordsOps(OpRegistry&)`, and the build calls
// them all.
#pragma once

#include <array>

#include "core/status_macros.h"
#include "kernels/key.h"
#include "kernels/op.h"

namespace opserve {

// Its name, signature and key follow from its alternative of Operation. It has one output.
template <class OptionsType>
class PublicOp : public Op {
 public:
  using Options = OptionsType;

  explicit PublicOp(Options options) : operation_(std::move(options)) {}

  absl::string_view name() const final { return InfoOf(operation_).name; }
  std::span<const OperandInfo> signature() const final { return InfoOf(operation_).operands; }
  std::string Key() const final { return KeyWriter().Add(operation_).Take(); }
  const Operation* operation() const final { return &operation_; }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const final {
    ASSIGN_OR_RETURN(TensorSpec y, Output(operands));
    return std::vector{std::move(y)};
  }
  std::vector<Dims> InferLengths(std::span<const Dims> operands) const final {
    return {OutputLengths(operands)};
  }

 protected:
  virtual absl::StatusOr<TensorSpec> Output(const Operands& operands) const = 0;
  virtual Dims OutputLengths(std::span<const Dims> operands) const = 0;

  const Options& options() const { return std::get<Options>(operation_); }

 private:
  const Operation operation_;
};

class OpRegistry {
 public:
  template <class OpClass>
  void Add() {
    using Options = typename OpClass::Options;
    makers_[Operation(Options{}).index()] = [](const Operation& operation) -> OpPtr {
      return std::make_shared<const OpClass>(std::get<Options>(operation));
    };
  }

  OpPtr Make(const Operation& operation) const { return makers_[operation.index()](operation); }

 private:
  std::array<OpPtr (*)(const Operation&), std::variant_size_v<Operation>> makers_{};
};

}  // namespace opserve
