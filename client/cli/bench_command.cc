// `opserve bench`: the load generator on any computation.
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/load.h"
#include "opserve/errors.h"

namespace opserve::cli {
namespace {

constexpr int kMaxCallers = 1024;
constexpr int kMaxInFlight = 1024;
constexpr double kMaxDuration = 3600;

std::vector<Parameter> LoadFlags() {
  return {{"callers", "Threads that send requests", "int", "1"},
          {"connections", "Connections that the callers share", "int", "1"},
          {"in_flight", "Give each caller a stream, with this many requests in flight", "int"},
          {"duration", "Stop after this long; with --count, by default an hour", "SECONDS", "5"},
          {"count", "Stop after this many requests", "int"},
          {"warm_up", "Unmeasured load that comes first", "SECONDS", "1"},
          {"idle", "Pause before each request", "SECONDS", "0"},
          {"max_idle", "Pause for a random time from --idle to this", "SECONDS"},
          Switch("retry", "Retry as other commands do: after a refusal, or on another server"),
          Switch("json", "Print the report as JSON, with times in seconds")};
}

absl::StatusOr<LoadOptions> ReadOptions(const Arguments& arguments) {
  const auto seconds = [&](const std::string& name) -> absl::StatusOr<std::chrono::nanoseconds> {
    ASSIGN_OR_RETURN(const double value, arguments.Number(name, 0, kMaxDuration));
    return FromSeconds(value);
  };
  LoadOptions options{.shared_memory = arguments.Enabled("shared_memory"),
                      .retry = arguments.Enabled("retry")};
  ASSIGN_OR_RETURN(options.callers, arguments.Integer("callers", 1, kMaxCallers));
  ASSIGN_OR_RETURN(options.warm_up, seconds("warm_up"));
  ASSIGN_OR_RETURN(options.duration, seconds("duration"));
  ASSIGN_OR_RETURN(options.min_idle, seconds("idle"));
  ASSIGN_OR_RETURN(options.max_idle, seconds(arguments.Has("max_idle") ? "max_idle" : "idle"));
  if (arguments.Has("in_flight")) {
    ASSIGN_OR_RETURN(options.in_flight, arguments.Integer("in_flight", 1, kMaxInFlight));
  }
  if (arguments.Has("count")) {
    ASSIGN_OR_RETURN(options.count, arguments.Integer("count", 1, INT32_MAX));
    if (!arguments.Has("duration")) options.duration = FromSeconds(kMaxDuration);
  }
  return options;
}

std::string AsJson(const std::string& device, const LoadReport& report) {
  const nlohmann::ordered_json json{{"device", device},
                                    {"requests", report.requests},
                                    {"failures", report.failures},
                                    {"seconds", report.seconds},
                                    {"requests_per_second", report.requests_per_second()},
                                    {"p50", report.p50},
                                    {"p99", report.p99},
                                    {"max", report.max},
                                    {"batch_size", report.batch_size},
                                    {"queue_seconds", report.queue_seconds},
                                    {"transfer_seconds", report.transfer_seconds},
                                    {"compute_seconds", report.compute_seconds}};
  return json.dump(2) + "\n";
}

std::string AsTable(const std::string& device, const LoadReport& report) {
  return absl::StrFormat(
      "device      %s\n"
      "requests    %d in %.2f s, %d failed\n"
      "throughput  %.1f requests/s\n"
      "latency     p50 %.3f ms, p99 %.3f ms, max %.3f ms\n"
      "batch size  %.2f on average\n"
      "on server   %.3f ms queued, %.3f ms moving data, %.3f ms computing, on average\n",
      device, report.requests, report.seconds, report.failures, report.requests_per_second(),
      1e3 * report.p50, 1e3 * report.p99, 1e3 * report.max, report.batch_size,
      1e3 * report.queue_seconds, 1e3 * report.transfer_seconds, 1e3 * report.compute_seconds);
}

// The first Ctrl-C ends the load and leaves a report. A second ends the program.
const std::atomic<bool>* CatchInterrupt() {
  static std::atomic<bool> interrupted = false;
  std::signal(SIGINT, [](int) {
    interrupted = true;
    std::signal(SIGINT, SIG_DFL);
  });
  return &interrupted;
}

absl::Status Bench(const ComputationKind& kind, const Arguments& arguments) {
  ASSIGN_OR_RETURN(LoadOptions options, ReadOptions(arguments));
  ASSIGN_OR_RETURN(const size_t count, arguments.Integer("connections", 1, options.callers));
  std::vector<Client> connections;
  while (connections.size() < count) {
    ASSIGN_OR_RETURN(Client client, Connect(arguments));
    connections.push_back(std::move(client));
  }
  ASSIGN_OR_RETURN(const Computation computation,
                   PrepareComputation(kind, arguments, connections.front()));
  ASSIGN_OR_RETURN(const ServerInfo info, connections.front().GetInfo());
  options.interrupted = CatchInterrupt();
  ASSIGN_OR_RETURN(const LoadReport report,
                   GenerateLoad(connections, computation.request, options));

  const std::string device = info.devices.empty() ? "unknown" : info.devices.front().name;
  std::cout << (arguments.Enabled("json") ? AsJson : AsTable)(device, report);
  return WithContext(absl::StrCat(report.failures, " requests failed, such as"),
                     report.first_failure);
}

}  // namespace

Command BenchCommand(const std::vector<ComputationKind>& kinds) {
  Command bench{
      .name = "bench",
      .summary = "Measure throughput and latency of an operator or a model",
      .examples = {"bench convert random:u8:4096 --y-dtype=s8 --in-flight=64",
                   "bench convert x.npy --y-dtype=f16 --shared-memory --count=100 --json",
                   "bench run mobilenet photo.jpg --callers=64 --connections=4 --duration=10"}};
  for (const ComputationKind& kind : kinds) {
    Command& command = bench.subcommands.emplace_back(kind.command);
    command.examples = bench.examples;
    command.Add(LoadFlags()).Add(ComputationFlags());
    command.run = [kind](const Arguments& arguments) { return Bench(kind, arguments); };
  }
  return bench;
}

}  // namespace opserve::cli
