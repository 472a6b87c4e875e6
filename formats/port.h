// An input or output of a model.
#pragma once

#include <optional>
#include <string>

#include "opserve/tensor_spec.h"

namespace opserve {

struct Port {
  std::string name;
  TensorSpec spec;  // A length of -1 can differ between calls.
  std::optional<Layout> layout = {};
  bool any_rank = false;  // The file gives no shape. It shows as [-1].
};

}  // namespace opserve
