// `opserve profile`: where the time of a model or a pipeline goes on the device.
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "formats/file.h"

namespace opserve::cli {
namespace {

using Steps = std::vector<StepProfile>;

// Each step has its median time. A first, unmeasured call warms the caches.
absl::StatusOr<Steps> MedianSteps(const Client& client, const Request& request, int64_t runs) {
  ASSIGN_OR_RETURN(Response first, client.Run(request));
  Steps steps = std::move(first.execution.steps);
  std::vector<std::vector<double>> times(steps.size());
  for (int64_t run = 0; run < runs; ++run) {
    ASSIGN_OR_RETURN(const Response response, client.Run(request));
    if (response.execution.steps.size() != steps.size()) {
      return absl::UnavailableError("the steps differ between calls; profile one server alone");
    }
    for (size_t i = 0; i < steps.size(); ++i)
      times[i].push_back(response.execution.steps[i].seconds);
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    std::ranges::sort(times[i]);
    steps[i].seconds = times[i][runs / 2];
  }
  return steps;
}

double LimitOf(const StepProfile& step) {
  return std::max(step.arithmetic_seconds, step.memory_seconds);
}

const char* BoundOf(const StepProfile& step) {
  return step.arithmetic_seconds > step.memory_seconds ? "arithmetic" : "memory";
}

double Percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

std::string StepsAsTable(const std::string& device, const Steps& steps) {
  struct Sum {
    int steps = 0;
    double seconds = 0;
    double limit = 0;

    void Add(const StepProfile& step) { ++steps, seconds += step.seconds, limit += LimitOf(step); }
  };
  Sum all;
  std::map<std::string, Sum> kernels;
  size_t kernel_width = 12, result_width = 6;
  for (const StepProfile& step : steps) {
    all.Add(step);
    kernels[step.kernel].Add(step);
    kernel_width = std::max(kernel_width, step.kernel.size());
    result_width = std::max(result_width, step.result.size());
  }
  const auto start = [&](const std::string& kernel, const Sum& sum) {
    return absl::StrFormat("%-*s %9.3f %6.1f%% %7.0f%%", kernel_width, kernel, 1e3 * sum.seconds,
                           Percent(sum.seconds, all.seconds), Percent(sum.limit, sum.seconds));
  };
  const std::string header =
      absl::StrFormat("%-*s %9s %7s %8s", kernel_width, "kernel", "ms", "of all", "of limit");
  std::string text =
      absl::StrFormat("%s  %-10s  %-*s  step\n", header, "bound by", result_width, "result");
  for (const StepProfile& step : steps) {
    absl::StrAppendFormat(&text, "%s  %-10s  %-*s  %s\n",
                          start(step.kernel, {1, step.seconds, LimitOf(step)}), BoundOf(step),
                          result_width, step.result, step.label);
  }
  std::vector<std::pair<std::string, Sum>> sums(kernels.begin(), kernels.end());
  std::ranges::sort(sums, std::greater(), [](const auto& sum) { return sum.second.seconds; });
  sums.emplace_back("all kernels", all);
  absl::StrAppend(&text, "\n", header, "  steps\n");
  for (const auto& [kernel, sum] : sums) {
    absl::StrAppendFormat(&text, "%s %6d\n", start(kernel, sum), sum.steps);
  }
  return absl::StrCat(text, "on ", device, "\n");
}

nlohmann::ordered_json FieldsOf(const StepProfile& step) {
  return {{"step", step.label},
          {"kernel", step.kernel},
          {"result", step.result},
          {"seconds", step.seconds},
          {"arithmetic_seconds", step.arithmetic_seconds},
          {"memory_seconds", step.memory_seconds}};
}

std::string StepsAsJson(const std::string& device, const Steps& steps) {
  nlohmann::ordered_json json{{"device", device}, {"steps", nlohmann::json::array()}};
  for (const StepProfile& step : steps) json["steps"].push_back(FieldsOf(step));
  return json.dump(2) + "\n";
}

// In the Trace Event Format, whose times are microseconds. The steps lie end to end.
absl::Status WriteTrace(const std::string& path, const std::string& device, const Steps& steps) {
  auto events = nlohmann::ordered_json::array();
  events.push_back(
      {{"ph", "M"}, {"name", "process_name"}, {"pid", 1}, {"args", {{"name", device}}}});
  int64_t nanoseconds = 0;
  for (const StepProfile& step : steps) {
    // A step that ends after the next starts, if only by rounding, would be left out.
    const auto duration = static_cast<int64_t>(1e9 * step.seconds);
    events.push_back({{"ph", "X"},
                      {"name", step.kernel},
                      {"pid", 1},
                      {"tid", 1},
                      {"ts", static_cast<double>(nanoseconds) / 1e3},
                      {"dur", static_cast<double>(duration) / 1e3},
                      {"args", FieldsOf(step)}});
    nanoseconds += duration + 1;
  }
  const std::string text = nlohmann::ordered_json{{"traceEvents", events}}.dump() + "\n";
  const std::array parts{Bytes(std::as_bytes(std::span(text)), nullptr)};
  ASSIGN_OR_RETURN(StagedFile file, StagedFile::Write(path, parts));
  return file.Commit();
}

absl::Status Profile(const ComputationKind& kind, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const int64_t runs, arguments.Integer("runs", 1, 10000));
  if (arguments.Has("trace") && arguments.Text("trace").empty())
    return Invalid("--trace needs a file");
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  ASSIGN_OR_RETURN(Computation computation, PrepareComputation(kind, arguments, client));
  ASSIGN_OR_RETURN(const ServerInfo info, client.GetInfo());
  std::cerr << computation.notes;
  computation.request.profile = true;
  ASSIGN_OR_RETURN(const Steps steps, MedianSteps(client, computation.request, runs));
  const std::string device = info.devices.empty() ? "unknown" : info.devices.front().name;
  if (arguments.Has("trace")) RETURN_IF_ERROR(WriteTrace(arguments.Text("trace"), device, steps));
  std::cout << (arguments.Enabled("json") ? StepsAsJson : StepsAsTable)(device, steps);
  return absl::OkStatus();
}

}  // namespace

Command ProfileCommand() {
  const ComputationKind kind = PipelineComputation(/*makes_up_inputs=*/true);
  Command command = kind.command;
  command.name = "profile";
  command.summary = "Show each step of a model with its kernel, time and share of the limit";
  command.examples = {"profile resnet50", "profile resnet50 photo.jpg --trace=trace.json",
                      "profile resnet50 random:f32:64,3,224,224"};
  command
      .Add({{"runs", "Calls to take each step's median time from", "int", "9"},
            {"trace", "Also write a trace that Perfetto opens", "FILE"},
            Switch("json", "Print the steps as JSON, with times in seconds")})
      .Add(ServerFlags());
  command.run = [kind](const Arguments& arguments) { return Profile(kind, arguments); };
  return command;
}

}  // namespace opserve::cli
