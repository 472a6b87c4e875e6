// Times the cases that bench/kernels/suite.py describes on standard input. It prints lines of JSON:
// the device and its limits, and then each case's result. Without `seconds` it only builds the
// programs.

#include <iostream>
#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "bench/kernels/workload.h"
#include "core/status_macros.h"
#include "kernels/peaks/peaks.h"
#include "kernels/runtime/drivers.h"
#include "opserve/attributes.h"
#include "opserve/errors.h"

namespace opserve::bench {
namespace {

using nlohmann::json;

absl::StatusOr<Case> ParseCase(const json& text) {
  ASSIGN_OR_RETURN(const OperatorInfo* info, FindOperator(text.at("op").get<std::string>()));
  Case c{text.at("name"), info->defaults, {}, text.at("tuning")};
  for (const auto& [name, value] : text.at("attributes").items()) {
    RETURN_IF_ERROR(SetAttribute(c.operation, name, value.get<std::string>()));
  }
  for (const json& input : text.at("inputs")) {
    ASSIGN_OR_RETURN(const DType type, ParseDType(input.at("dtype").get<std::string>()));
    TensorSpec spec{type, input.at("shape"), {input.at("scale"), input.at("zero_point")}};
    if (!input.at("axis").is_null()) spec.quantization.axis = input.at("axis").get<int64_t>();
    c.operands.emplace_back(std::move(spec));
  }
  return c;
}

void ShowProgress(absl::string_view activity, size_t done, size_t all) {
  std::cerr << "\r" << activity << " " << done << " of " << all << (done == all ? "\n" : "");
}

absl::Status CheckAll(Workload& workload, const std::vector<Case>& cases) {
  std::list<std::pair<const Case*, std::future<absl::Status>>> verdicts;
  for (size_t next = 0; next < cases.size() || !verdicts.empty();) {
    if (next < cases.size() && verdicts.size() < std::thread::hardware_concurrency()) {
      ASSIGN_OR_RETURN(std::future<absl::Status> verdict, workload.Check(cases[next]));
      verdicts.emplace_back(&cases[next++], std::move(verdict));
      ShowProgress("Checking", next, cases.size());
      continue;
    }
    auto [c, verdict] = std::move(verdicts.front());
    verdicts.pop_front();
    if (verdict.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) {
      RETURN_IF_ERROR(WithContext(c->name, verdict.get()));
    } else {
      verdicts.emplace_back(c, std::move(verdict));
    }
  }
  return absl::OkStatus();
}

json Result(Workload& workload, const Case& c, double budget_seconds) {
  const absl::StatusOr<double> seconds = workload.Time(c, budget_seconds);
  if (!seconds.ok()) return {{"error", seconds.status().ToString()}};
  const TensorSpec y = *OutputOf(c.operation, c.operands);
  return {{"seconds", *seconds},
          {"bytes", c.operands[0]->bytes() + y.bytes()},
          {"products", c.operands.size() > 1 ? c.arithmetic() : 0},
          {"kernel", workload.Load(c)->plan.launches.front().kernel}};
}

absl::Status Run(const json& job) {
  ConfigureDrivers(DefaultCacheDir());
  ASSIGN_OR_RETURN(const DeviceInfo info,
                   ChooseDevice(ListDevices(), job.at("device").get<std::string>()));
  if (!job.contains("cases")) {
    std::cout << json{{"kind", info.kind}} << "\n";
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Device> device,
                   Device::Open(info, {.cache_dir = DefaultCacheDir(),
                                       .max_pooled_bytes = info.memory_bytes / 8}));
  ASSIGN_OR_RETURN(const Stopwatch stopwatch, Stopwatch::Open(*device));
  std::vector<Case> cases;
  for (const json& text : job.at("cases")) {
    ASSIGN_OR_RETURN(cases.emplace_back(), ParseCase(text));
  }
  Workload workload(*device, stopwatch);
  for (const Case& c : cases) workload.Load(c).IgnoreError();  // The case itself reports it.
  if (!job.contains("seconds")) return absl::OkStatus();
  if (job.at("check")) RETURN_IF_ERROR(CheckAll(workload, cases));
  ASSIGN_OR_RETURN(const Peaks limits, MeasurePeaks(*device, info.memory_bytes));
  std::cout << json{{"device", info.name},
                    {"kind", info.kind},
                    {"compute_units", info.traits.compute_units},
                    {"copy_rate", limits.copy_rate},
                    {"fma_rate", limits.fma_rate},
                    {"launch_seconds", limits.launch_seconds}}
            << std::endl;
  for (size_t i = 0; i < cases.size(); ++i) {
    std::cout << Result(workload, cases[i], job.at("seconds")) << std::endl;
    ShowProgress("Timing", i + 1, cases.size());
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace opserve::bench

int main() {
  try {
    const absl::Status status = opserve::bench::Run(nlohmann::json::parse(std::cin));
    if (!status.ok()) std::cerr << "kernels_bench: " << status.message() << "\n";
    return status.ok() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "kernels_bench: " << error.what() << "\n";
    return 1;
  }
}
