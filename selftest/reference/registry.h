// Finds the reference of each operator.
//
// Each folder kernels/ops/two_words defines `void AddTwoWordsReferences(References&)` in its
// reference.cc, and the build calls them all.
#pragma once

#include <array>

#include "selftest/reference/check.h"
#include "selftest/reference/expected.h"

namespace opserve::reference {

class References {
 public:
  // The inputs of `compute` are canonical, and outlive its result.
  template <class Options>
  void Add(Result (*compute)(const Options&, const Inputs&)) {
    table_[Operation(Options{}).index()] = [compute](const Operation& operation,
                                                     const Inputs& inputs) {
      return compute(std::get<Options>(operation), inputs);
    };
  }

  Result Compute(const Operation& operation, const Inputs& inputs) const {
    return table_[operation.index()](operation, inputs);
  }

 private:
  std::array<std::function<Result(const Operation&, const Inputs&)>, std::variant_size_v<Operation>>
      table_;
};

}  // namespace opserve::reference
