// The forms in which a call can be given a tensor.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "opserve/shared_memory.h"
#include "opserve/tensor.h"

namespace opserve {

// A tensor that calls name by its id instead of sending it. It keeps its bytes, and a call carries
// them to any server that turns out not to hold them. Copies are cheap.
class StoredTensor {
 public:
  // Sends nothing: the first call that uses it does. Client::Store sends it at once.
  static absl::StatusOr<StoredTensor> Of(Tensor tensor);

  const std::string& id() const { return state_->id; }
  const Tensor& tensor() const { return state_->tensor; }

 private:
  struct State {
    std::string id;
    Tensor tensor;
  };
  explicit StoredTensor(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// `{}` leaves out an optional operand, such as a bias.
using Input = std::variant<std::monostate, Tensor, StoredTensor, SharedTensor>;

}  // namespace opserve
