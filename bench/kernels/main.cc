// Times the cases that bench/kernels/suite.py describes on standard input. It prints lines of JSON:
// the device and its limits, and then each case's result.

#include <atomic>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "bench/kernels/limits.h"
#include "bench/kernels/workload.h"
#include "core/status_macros.h"
#include "opserve/attributes.h"

namespace opserve::bench {
namespace {

using nlohmann::json;

absl::StatusOr<Case> ParseCase(const json& text) {
  ASSIGN_OR_RETURN(const OperatorInfo* info, FindOperator(text.at("op").get<std::string>()));
  Case c{info->defaults, {}, text.at("tuning")};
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

// Errors are left for the case itself to report.
void BuildPrograms(const Workload& workload, const std::vector<Case>& cases) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> builders(std::thread::hardware_concurrency());
  for (std::jthread& builder : builders) {
    builder = std::jthread([&] {
      for (size_t i = next++; i < cases.size(); i = next++) workload.Load(cases[i]).IgnoreError();
    });
  }
}

json Result(Workload& workload, const Case& c, const json& job) {
  const absl::StatusOr<double> seconds = workload.Time(c, job.at("check"), job.at("seconds"));
  if (!seconds.ok()) return {{"error", seconds.status().ToString()}};
  const TensorSpec y = *OutputOf(c.operation, c.operands);
  return {{"seconds", *seconds},
          {"bytes", c.operands[0]->bytes() + y.bytes()},
          {"products", c.operands.size() > 1 ? ArithmeticOf(c.operation, c.operands, y) : 0},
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
  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, Queue::Open(*device));
  std::vector<Case> cases;
  for (const json& text : job.at("cases")) {
    ASSIGN_OR_RETURN(cases.emplace_back(), ParseCase(text));
  }
  Workload workload(*device, *queue);
  BuildPrograms(workload, cases);
  ASSIGN_OR_RETURN(const Limits limits, MeasureLimits(*device, *queue));
  std::cout << json{{"device", info.name},
                    {"kind", info.kind},
                    {"compute_units", info.traits.compute_units},
                    {"copy_rate", limits.copy_rate},
                    {"fma_rate", limits.fma_rate}}
            << std::endl;
  for (const Case& c : cases) std::cout << Result(workload, c, job) << std::endl;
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
