#include "opserve/request.h"

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "wire/tensor_id.h"

namespace opserve {

absl::StatusOr<StoredTensor> StoredTensor::Of(Tensor tensor) {
  ASSIGN_OR_RETURN(tensor.spec, CheckSpec("tensor", std::move(tensor.spec)));
  RETURN_IF_ERROR(CheckByteSize("the tensor", tensor.spec, tensor.bytes.size()));
  std::string id = wire::TensorId(tensor);
  return StoredTensor(std::make_shared<const State>(State{std::move(id), std::move(tensor)}));
}

Request Request::Of(Operation operation, std::vector<Input> operands) {
  const OperatorInfo& info = InfoOf(operation);
  Request request;
  std::vector<std::string> names(operands.size());
  for (size_t i = 0; i < operands.size() && OperandAt(info.operands, i) != nullptr; ++i) {
    if (std::holds_alternative<std::monostate>(operands[i])) continue;
    names[i] = OperandName(info.operands, i);
    request.inputs.emplace(names[i], std::move(operands[i]));
  }
  request.pipeline.steps.push_back({std::move(operation), std::move(names), "y"});
  return request;
}

Request Request::With(const std::string& name, Input input) const {
  Request request = *this;
  request.inputs.insert_or_assign(name, std::move(input));
  return request;
}

absl::StatusOr<Tensor> Response::Get(absl::string_view name) const {
  std::vector<absl::string_view> known;
  for (const NamedTensor& output : outputs) {
    if (output.name == name) return output.tensor;
    known.emplace_back(output.name);
  }
  return absl::NotFoundError(absl::StrCat("there is no output \"", Printable(name),
                                          "\"; there are ", absl::StrJoin(known, ", ")));
}

}  // namespace opserve
