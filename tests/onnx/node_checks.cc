#include "tests/onnx/node_checks.h"

#include "core/status_macros.h"
#include "opserve/errors.h"
#include "selftest/checks.h"

namespace opserve::testing {
namespace {

// NaN shows even when it is multiplied by zero. Huge numbers show where NaN would be dropped.
constexpr std::byte kNan{0xff};
constexpr std::byte kHuge{0x7b};
constexpr int kPoisoned = -1;

struct Trial {
  const char* name;
  std::vector<int> jobs;  // They wrap round if there are fewer.
  int parts;
  std::byte poison;
};

std::vector<Trial> TrialsOf(ValueKind kind) {
  std::vector<Trial> trials{{"in parts, over other stale memory", {0}, 3, kHuge}};
  if (kind != ValueKind::kPerJob) return trials;
  trials.push_back({"in a batch of 2", {1, 0}, 1, kNan});
  trials.push_back({"in a batch of 5", {0, 1, 2, 1, 0}, 2, kHuge});
  trials.push_back({"between NaNs", {kPoisoned, 0, kPoisoned}, 1, kNan});
  trials.push_back({"between huge numbers", {0, kPoisoned, 1, kPoisoned}, 1, kHuge});
  return trials;
}

reference::Inputs Poisoned(reference::Inputs job, std::byte poison) {
  for (std::optional<Tensor>& input : job) {
    if (input) input->bytes = Bytes::Own(std::vector(input->bytes.size(), poison));
  }
  return job;
}

absl::Status CheckOutcome(const Invocation& call, const Outcome& actual, const Outcome& alone) {
  if (actual.faulted != alone.faulted) return absl::DataLossError("the flag of faults differs");
  for (size_t i = 0; i < call.outputs.size() && !alone.faulted; ++i) {
    RETURN_IF_ERROR(WithContext(
        absl::StrCat("output ", i),
        CheckIdentical({call.outputs[i], actual.outputs[i]}, {call.outputs[i], alone.outputs[i]})));
  }
  return absl::OkStatus();
}

// Adds the node's results to the values of each job.
absl::Status CheckNode(Rig& rig, const Graph& graph, const Graph::Node& node, JobTensors& values) {
  const ValueKind kind = graph.values[node.outputs[0]].kind;
  std::vector<reference::Inputs> jobs(kind == ValueKind::kPerJob ? values.size() : 1);
  std::vector<Trip> trips;
  for (size_t job = 0; job < jobs.size(); ++job) {
    for (const ValueId id : node.inputs) {
      jobs[job].emplace_back();
      if (id != kAbsent) jobs[job].back() = Tensor{graph.values[id].spec, values[job][id]};
    }
    trips.push_back({{jobs[job]}});
  }
  const std::vector<Trial> trials = TrialsOf(kind);
  for (const Trial& trial : trials) {
    Trip& trip = trips.emplace_back(Trip{{}, trial.parts, trial.poison, trial.poison});
    for (const int job : trial.jobs) {
      trip.jobs.push_back(job == kPoisoned ? Poisoned(jobs[0], trial.poison)
                                           : jobs[job % jobs.size()]);
    }
  }
  const Invocation call = InvocationOf(graph, node, 1);
  ASSIGN_OR_RETURN(const auto outcomes, rig.Run(*node.op, call, jobs[0], trips));

  const auto alone = [&](size_t job) -> const Outcome& { return outcomes[job % jobs.size()][0]; };
  if (alone(0).faulted) return Invalid(node.op->fault());
  for (size_t t = 0; t < trials.size(); ++t) {
    for (size_t place = 0; place < trials[t].jobs.size(); ++place) {
      const int job = trials[t].jobs[place];
      if (job == kPoisoned) continue;
      RETURN_IF_ERROR(
          WithContext(absl::StrCat("job ", place, " ", trials[t].name),
                      CheckOutcome(call, outcomes[jobs.size() + t][place], alone(job))));
    }
  }
  for (size_t job = 0; job < values.size(); ++job) {
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      values[job][node.outputs[i]] = alone(job).outputs[i];
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobTensors> CheckNodes(Rig& rig, const Graph& graph, JobTensors inputs) {
  JobTensors values = std::move(inputs);
  for (std::vector<Bytes>& job : values) job.resize(graph.values.size());
  for (const Graph::Node& node : graph.nodes) {
    const absl::Status status = CheckNode(rig, graph, node, values);
    if (!status.ok()) return AtNode(node, WithContext(node.op->name(), status));
  }
  JobTensors outputs(values.size());
  for (size_t job = 0; job < values.size(); ++job) {
    for (const Graph::Output& output : graph.outputs) {
      outputs[job].push_back(values[job][output.value]);
    }
  }
  return outputs;
}

}  // namespace opserve::testing
