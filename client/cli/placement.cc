#include "client/cli/placement.h"

#include <algorithm>

#include "core/status_macros.h"

namespace opserve::cli {
namespace {

// Each tensor has whole pages, which drivers can pin and use in place.
size_t RoomFor(size_t size) {
  constexpr size_t kPageSize = 4096;
  return std::max<size_t>(1, (size + kPageSize - 1) / kPageSize) * kPageSize;
}

}  // namespace

bool IsWeights(const Request& request, const std::string& name) {
  return std::ranges::any_of(request.pipeline.steps, [&](const Step& step) {
    for (size_t i = 0; i < step.inputs.size() && !step.call; ++i) {
      const OperandInfo* operand = OperandAt(InfoOf(step.operation).operands, i);
      if (step.inputs[i] == name && operand != nullptr && operand->role != OperandRole::kData)
        return true;
    }
    return false;
  });
}

absl::StatusOr<std::vector<Request>> InSharedMemory(
    const Client& client, const Request& request, const std::map<std::string, size_t>& output_sizes,
    size_t copies) {
  std::vector<NamedTensor> inputs;
  size_t room = 0;
  for (const auto& [name, input] : request.inputs) {
    const Tensor* tensor = std::get_if<Tensor>(&input);
    if (tensor == nullptr || IsWeights(request, name)) continue;
    inputs.push_back({name, *tensor});
    room += RoomFor(tensor->bytes.size());
  }
  for (const auto& [name, size] : output_sizes) room += RoomFor(size);

  std::vector<Request> requests(copies, request);
  if (room == 0) return requests;
  ASSIGN_OR_RETURN(const SharedMemory region, client.CreateSharedMemory(room * copies));
  size_t used = 0;
  const auto take = [&](size_t size) {
    return region.Slice(std::exchange(used, used + RoomFor(size)), std::max<size_t>(size, 1));
  };
  for (Request& copy : requests) {
    for (const NamedTensor& input : inputs) {
      const SharedMemory memory = take(input.tensor.bytes.size());
      std::ranges::copy(input.tensor.bytes.view(), memory.bytes().begin());
      copy.inputs[input.name] = SharedTensor{input.tensor.spec, memory};
    }
    for (const auto& [name, size] : output_sizes)
      copy.shared_outputs.insert_or_assign(name, take(size));
  }
  return requests;
}

}  // namespace opserve::cli
