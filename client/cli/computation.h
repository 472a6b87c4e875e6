// The work that a command line describes: one operator, a model or a pipeline. It is either run
// once, by ComputationCommand, or again and again, by BenchCommand.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "opserve/client.h"

namespace opserve::cli {

struct Computation {
  Request request = {};                  // It names its outputs.
  std::vector<std::string> labels = {};  // For the last axis of the first output.
  int64_t top = 5;                       // How many of them to print.
  bool ranks_unlabelled = false;         // Whether to print the largest scores' indices instead.
  std::string notes = {};                // Lines that say what was done to the inputs.
};

// One way to describe a computation.
struct ComputationKind {
  Command command;                      // Its name, help and own parameters.
  std::vector<Parameter> output_flags;  // Of a single run. Among them is "output".
  std::function<absl::StatusOr<Computation>(const Arguments&, const Client&)> prepare;
  bool names_outputs = false;  // Whether "output" takes NAME=FILE, or only a path.
};

ComputationKind OperatorComputation(const OperatorInfo& info);
// Unless it `makes_up_inputs` always, it has a flag for that.
ComputationKind PipelineComputation(bool makes_up_inputs = false);

inline Parameter ModelVersionFlag() { return {"model_version", "By default the newest", "int"}; }

// The flags that every computation has. PrepareComputation applies those that store tensors.
std::vector<Parameter> ComputationFlags();
absl::StatusOr<Computation> PrepareComputation(const ComputationKind& kind,
                                               const Arguments& arguments, const Client& client);

// Runs the computation, and writes or describes its results.
Command ComputationCommand(const ComputationKind& kind);

}  // namespace opserve::cli
