// Whole requests to and from their messages. An operator's own RPC is a pipeline of one step.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/operation.h"
#include "wire/tensors.h"

namespace google::protobuf {
class Message;
}
namespace opserve::v1 {
class Model;
class RunRequest;
}  // namespace opserve::v1

namespace opserve::wire {

struct WireRequest {
  Pipeline pipeline = {};  // With a model, it has no steps but may choose outputs.
  std::string model = {};
  // Those given by name, then those that steps give in place, named like "conv1.weights".
  std::vector<WireTensor> inputs = {};
  // For each of pipeline.outputs, the shared memory to write it to, if any.
  std::vector<std::optional<Shared>> destinations = {};
  bool profile = false;
  std::string model_version = {};  // Empty: the newest.

  // Whether to answer in numbers: the first input is written so.
  bool numbers() const { return !inputs.empty() && inputs.front().numbers; }
};

// Decoding checks each tensor and attribute by itself, that required operands are there, and that
// steps and inputs have names (a last step with none is "y"). Whether names resolve and shapes
// agree is left to the planner. Each step has an entry in `inputs` for every operand,
// and for every further tensor of a repeated one.

// Of an operator's own request. Inputs are named by OperandName, and the output is "y".
absl::StatusOr<WireRequest> DecodeOperatorRequest(const google::protobuf::Message& request,
                                                  const Payloads& payloads);

absl::StatusOr<WireRequest> DecodeRunRequest(const v1::RunRequest& request,
                                             const Payloads& payloads);

// The steps and outputs of a model file, with its weights as inputs. Only this accepts a File.
absl::StatusOr<WireRequest> DecodeModelSteps(const v1::Model& model);

// Fails if a step's inputs do not fit its operator's operands.
absl::Status EncodeRunRequest(const WireRequest& request, v1::RunRequest& message,
                              Payloads& payloads);

}  // namespace opserve::wire
