// Usage: check_onnx_nodes cpu|gpu MODEL.onnx|MODEL.tflite...
//
// Runs each model's nodes through CheckNodes, and prints those that fail. MODEL.inputs has the
// bytes of the inputs of three jobs.

#include <filesystem>
#include <iostream>

#include "core/status_macros.h"
#include "formats/file.h"
#include "graph/compile.h"
#include "import/tflite/model.h"
#include "kernels/runtime/discovery.h"
#include "kernels/runtime/disk_cache.h"
#include "kernels/runtime/drivers.h"
#include "tests/onnx/node_checks.h"

namespace opserve::testing {
namespace {

constexpr int kJobs = 3;

// Gives the outputs of each job.
absl::StatusOr<JobTensors> CheckStage(Rig& rig, const Stage& stage, JobTensors jobs) {
  const CompiledGraph compiled = CompileGraph(stage.graph, /*fuse=*/true);
  std::vector<Bytes> weights;
  for (size_t i = 0; i < stage.constants.size(); ++i) {
    std::vector<std::byte> bytes(compiled.fold.values[i].spec.bytes());
    RETURN_IF_ERROR(stage.constants[i].read(bytes));
    weights.push_back(Bytes::Own(std::move(bytes)));
  }
  ASSIGN_OR_RETURN(const JobTensors folded, CheckNodes(rig, compiled.fold, {weights}));
  for (std::vector<Bytes>& job : jobs) job.insert(job.end(), folded[0].begin(), folded[0].end());
  return CheckNodes(rig, compiled.run, std::move(jobs));
}

absl::StatusOr<onnx::Model> ModelAt(const std::filesystem::path& path) {
  if (path.extension() == ".onnx") return onnx::Model::Read(path, /*fuse=*/true);
  ASSIGN_OR_RETURN(tflite::Model file, tflite::ReadModel(path, /*fuse=*/true));
  return std::move(file.model);
}

absl::Status CheckModel(Rig& rig, std::filesystem::path path) {
  ASSIGN_OR_RETURN(const onnx::Model model, ModelAt(path));
  ASSIGN_OR_RETURN(const Bytes bytes, ReadFile(path.replace_extension(".inputs")));
  std::vector<TensorSpec> specs;
  for (const Port& port : model.inputs()) specs.push_back(port.spec);
  JobTensors jobs(kJobs);
  size_t next = 0;
  for (std::vector<Bytes>& job : jobs) {
    for (const TensorSpec& spec : specs) {
      next += job.emplace_back(bytes.Slice(next, spec.bytes())).size();
    }
  }
  ASSIGN_OR_RETURN(Stage stage, model.Lower(specs, {}, [](int64_t) { return absl::OkStatus(); }));
  while (true) {
    ASSIGN_OR_RETURN(jobs, CheckStage(rig, stage, std::move(jobs)));
    if (!stage.next) return absl::OkStatus();
    ASSIGN_OR_RETURN(stage, stage.next(jobs[0][0]));
    for (std::vector<Bytes>& job : jobs) job.erase(job.begin());
  }
}

absl::Status CheckModels(std::string_view shape, std::span<char* const> files) {
  ConfigureDrivers(DefaultCacheDir());
  const char* const choice = std::getenv("OPSERVE_TEST_DEVICE");
  ASSIGN_OR_RETURN(DeviceInfo info,
                   ChooseDevice(ListDevices(), choice != nullptr ? choice : "auto"));
  info.traits.shape = shape == "cpu" ? KernelShape::kCpu : KernelShape::kGpu;
  ASSIGN_OR_RETURN(const auto device, Device::Open(info, {.cache_dir = DefaultCacheDir()}));
  Rig rig(*device, device->traits());
  int failures = 0;
  for (const char* file : files) {
    const absl::Status status = CheckModel(rig, file);
    if (status.ok()) continue;
    ++failures;
    std::cout << std::filesystem::path(file).stem().string() << ": " << status.message() << '\n';
  }
  return failures == 0 ? absl::OkStatus() : Invalid(failures, " of ", files.size(), " failed");
}

}  // namespace
}  // namespace opserve::testing

int main(int argc, char** argv) {
  const absl::Status status =
      argc < 3 ? opserve::Invalid("usage: check_onnx_nodes cpu|gpu MODEL.onnx...")
               : opserve::testing::CheckModels(argv[1], {argv + 2, argv + argc});
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
