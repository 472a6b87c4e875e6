#include "client/cli/computation.h"

#include <algorithm>
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/connect.h"
#include "client/cli/operand.h"
#include "client/cli/placement.h"
#include "client/cli/summary.h"

namespace opserve::cli {
namespace {

constexpr const char* kStandardOutput = "/dev/stdout";

// Says which file each output goes to. Naming an intermediate makes it an output.
absl::StatusOr<std::vector<Binding>> ChooseFiles(const ComputationKind& kind,
                                                 const Arguments& arguments, Request& request) {
  std::vector<std::string>& outputs = request.pipeline.outputs;
  std::vector<std::string> words = arguments.All("output");
  if (!kind.names_outputs) {
    for (std::string& word : words) word = absl::StrCat(outputs.front(), "=", word);
  }
  ASSIGN_OR_RETURN(std::vector<Binding> files, Bind(words, outputs, "output"));
  for (Binding& file : files) {
    if (file.path == "-") file.path = kStandardOutput;
    RETURN_IF_ERROR(CheckOutputPath(file.path));
    if (std::ranges::count(outputs, file.name) == 0) outputs.push_back(file.name);
  }
  return files;
}

absl::Status UseSharedMemory(const Arguments& arguments, const Client& client, Request& request) {
  std::map<std::string, size_t> output_sizes;
  if (arguments.Has("shared_output_bytes")) {
    ASSIGN_OR_RETURN(const size_t size, arguments.Integer("shared_output_bytes", 1, 1LL << 40));
    for (const std::string& name : request.pipeline.outputs) output_sizes[name] = size;
  } else if (!arguments.Enabled("shared_memory")) {
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::vector<Request> shared, InSharedMemory(client, request, output_sizes, 1));
  request = std::move(shared.front());
  return absl::OkStatus();
}

// No file is replaced until all are written.
absl::Status WriteFiles(const std::vector<Binding>& files, const Response& response) {
  std::vector<StagedFile> staged;
  for (const Binding& file : files) {
    ASSIGN_OR_RETURN(const Tensor tensor, response.Get(file.name));
    ASSIGN_OR_RETURN(StagedFile written, StageTensorFile(file.path, tensor));
    staged.push_back(std::move(written));
  }
  for (StagedFile& file : staged) RETURN_IF_ERROR(file.Commit());
  return absl::OkStatus();
}

std::string DescribeResults(const Response& response, const std::vector<Binding>& files,
                            const Computation& computation) {
  std::string text = computation.notes;
  auto labelled = std::ranges::find_if(response.outputs, [&](const NamedTensor& output) {
    const Shape& shape = output.tensor.spec.shape;
    return !shape.empty() && shape.back() == std::ssize(computation.labels);
  });
  if (labelled == response.outputs.end()) labelled = response.outputs.begin();
  for (const NamedTensor& output : response.outputs) {
    const auto file = std::ranges::find(files, output.name, &Binding::name);
    const bool scores = &output == &*labelled && !computation.labels.empty();
    if (file != files.end()) {
      text += Headline(file->path, output.tensor.spec);
    } else if (!scores) {
      text += Summary(output.name, output.tensor);
    }
    if (scores) text += TopLabels(output.tensor, computation.labels, computation.top);
    if (&output == &response.outputs.front() && !scores && computation.ranks_unlabelled) {
      text += TopIndices(output.tensor, computation.top);
    }
  }
  return text;
}

std::string DescribeTimes(std::chrono::duration<double> call, const Execution& execution) {
  return absl::StrFormat(
      "  %.2f ms for the call; on the server %.2f queued, %.2f moving data, %.2f computing\n",
      1e3 * call.count(), 1e3 * execution.queue_seconds, 1e3 * execution.transfer_seconds,
      1e3 * execution.compute_seconds);
}

absl::Status RunOnce(const ComputationKind& kind, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  ASSIGN_OR_RETURN(Computation computation, PrepareComputation(kind, arguments, client));
  ASSIGN_OR_RETURN(const std::vector<Binding> files,
                   ChooseFiles(kind, arguments, computation.request));
  RETURN_IF_ERROR(UseSharedMemory(arguments, client, computation.request));
  // So that the time is that of the call, without connecting.
  if (arguments.Enabled("time")) RETURN_IF_ERROR(client.CheckHealth());

  const auto start = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const Response response, client.Run(computation.request));
  const auto elapsed = std::chrono::steady_clock::now() - start;
  RETURN_IF_ERROR(WriteFiles(files, response));

  const bool piped = std::ranges::count(files, kStandardOutput, &Binding::path) > 0;
  std::ostream& report = piped ? std::cerr : std::cout;
  report << DescribeResults(response, files, computation);
  if (arguments.Enabled("time")) report << DescribeTimes(elapsed, response.execution);
  return absl::OkStatus();
}

}  // namespace

std::vector<Parameter> ComputationFlags() {
  std::vector<Parameter> flags = ServerFlags();
  flags.insert(
      flags.end(),
      {Switch("stored_weights", "Send weights only if the server does not hold them"),
       Switch("stored_inputs", "The same for the other inputs"),
       Switch("shared_memory", "Pass tensors in shared memory (opserved --shared_memory)")});
  return flags;
}

absl::StatusOr<Computation> PrepareComputation(const ComputationKind& kind,
                                               const Arguments& arguments, const Client& client) {
  ASSIGN_OR_RETURN(Computation computation, kind.prepare(arguments, client));
  for (auto& [name, input] : computation.request.inputs) {
    const bool weights = IsWeights(computation.request, name);
    if (std::holds_alternative<Tensor>(input) &&
        arguments.Enabled(weights ? "stored_weights" : "stored_inputs")) {
      ASSIGN_OR_RETURN(input, StoredTensor::Of(std::get<Tensor>(input)));
    }
  }
  return computation;
}

Command ComputationCommand(const ComputationKind& kind) {
  Command command = kind.command;
  command.Add(kind.output_flags)
      .Add(ComputationFlags())
      .Add({{"shared_output_bytes", "Get results in shared memory too: room for each", "BYTES"},
            Switch("time", "Print how long the call took")});
  command.run = [kind](const Arguments& arguments) { return RunOnce(kind, arguments); };
  return command;
}

}  // namespace opserve::cli
