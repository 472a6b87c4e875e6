// The work that a command line describes: one operator, a model or a pipeline. It is either run
// once, by JobCommand, or again and again, by BenchCommand.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "opserve/client.h"

namespace opserve::cli {

struct Job {
  Request request = {};                  // It names its outputs.
  std::vector<std::string> labels = {};  // For the last axis of the first output.
  int64_t top = 5;                       // How many of them to print.
};

// One way to describe a job.
struct JobKind {
  Command command;                      // Its name, help and own parameters.
  std::vector<Parameter> output_flags;  // Of a single run. Among them is "output".
  std::function<absl::StatusOr<Job>(const Arguments&, const Client&)> prepare;
  bool names_outputs = false;  // Whether "output" takes NAME=FILE, or only a path.
};

JobKind OperatorJob(const OperatorInfo& info);
JobKind RunJob();

// The flags that every job has, and the job with those that store tensors applied.
std::vector<Parameter> JobFlags();
absl::StatusOr<Job> PrepareJob(const JobKind& kind, const Arguments& arguments,
                               const Client& client);

// Runs the job, and writes or describes its results.
Command JobCommand(const JobKind& kind);

}  // namespace opserve::cli
