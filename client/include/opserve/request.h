// What a call asks for, how it is made, and what it gives.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/input.h"
#include "opserve/operation.h"
#include "opserve/profile.h"

namespace opserve {

// A pipeline or a model, with its inputs. opserve/expr.h builds pipelines.
struct Request {
  Pipeline pipeline = {};  // With a model it has no steps, but may choose outputs.
  std::string model = {};
  std::map<std::string, Input> inputs = {};
  // Outputs to write to shared memory. Their tensors in the response view that memory.
  // If pipeline.outputs is empty, these are the outputs.
  std::map<std::string, SharedMemory> shared_outputs = {};
  // Run alone, and time each step: see Execution::steps.
  bool profile = false;
  std::string model_version = {};  // Empty: the newest.
  // For a model's image inputs, in place of tensors: whole JPEG, PNG or WebP files, one for each
  // sample. The server decodes them, and fits them to the input.
  std::map<std::string, std::vector<Bytes>> images = {};

  // One operator, with operands in the order of OperatorInfo::operands. The inputs are named by
  // OperandName, and the output is "y".
  static Request Of(Operation operation, std::vector<Input> operands);

  // A copy with one more input, or another tensor under that name.
  Request With(const std::string& name, Input input) const;
};

// How the server ran a call.
struct Execution {
  int64_t batch_size = 0;  // Calls that shared the launches, this one included.
  double queue_seconds = 0;
  double transfer_seconds = 0;
  double compute_seconds = 0;
  std::vector<StepProfile> steps = {};  // Only if the request asks for a profile.
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

struct Response {
  std::vector<NamedTensor> outputs;  // In the order asked for. Never empty.
  Execution execution;

  absl::StatusOr<Tensor> Get(absl::string_view name) const;
};

struct CallOptions {
  // For the whole call, retries included. By default ClientOptions::timeout.
  std::optional<std::chrono::nanoseconds> timeout = {};
  // A request to stop ends the call with CANCELLED.
  std::stop_token stop = {};
  // Whether to wait out a full queue or a server that restarts. By default ClientOptions::retry.
  std::optional<bool> retry = {};
  // If not null, receives the server's report before a successful call ends.
  Execution* execution = nullptr;
  // Adds to ClientOptions::metadata. Not for the requests of a stream, which share one call.
  std::map<std::string, std::string> metadata = {};
};

}  // namespace opserve
