#include "tests/kernels/harness.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <iostream>

#include "core/status_macros.h"
#include "kernels/runtime/queue.h"
#include "tests/kernels/settings.h"

namespace opserve::testing {
namespace {

constexpr int64_t kGuardBytes = 4096;  // A multiple of every device's alignment of sub-buffers.
constexpr std::byte kNaN{0xff};
constexpr std::byte kGarbage{0xcd};  // Unlike NaN or a type's limit, hardly ever the right answer.

absl::StatusOr<std::unique_ptr<Device>> OpenTestDevice() {
  const Settings settings = ReadSettings();
  ConfigureDrivers(DefaultCacheDir());
  ASSIGN_OR_RETURN(DeviceInfo info, ChooseDevice(ListDevices(), settings.device));
  std::cerr << "Device " << ToString(info) << ", OPSERVE_TEST_SEED=" << settings.seed << "\n";
  return Device::Open(std::move(info), {.cache_dir = DefaultCacheDir()});
}

std::shared_ptr<_cl_mem> Own(cl_mem memory) {
  return {memory, [](cl_mem owned) {
            if (owned != nullptr) clReleaseMemObject(owned);
          }};
}

// The guarded buffers of one run.
class Arena {
 public:
  absl::StatusOr<Buffer> Input(std::string name, std::span<const std::byte> bytes) {
    std::vector<std::byte> image(bytes.size() + 2 * kGuardBytes, kNaN);
    std::ranges::copy(bytes, image.begin() + kGuardBytes);
    return Add({std::move(name), false, std::move(image)});
  }

  absl::StatusOr<Buffer> Writable(std::string name, int64_t size, std::byte fill) {
    return Add({std::move(name), true, std::vector<std::byte>(size + 2 * kGuardBytes, fill)});
  }

  // Checks that only writable bytes have changed, and gives those of the last buffer.
  absl::StatusOr<Bytes> Inspect(Queue& queue) const {
    Bytes last;
    for (const Entry& entry : entries_) {
      const int64_t size = std::ssize(entry.image) - 2 * kGuardBytes;
      std::vector<std::byte> now(entry.image.size());
      const absl::Status read = queue.Read({entry.whole.get(), nullptr, std::ssize(now)}, 0, now);
      RETURN_IF_ERROR(queue.Finish().status());
      RETURN_IF_ERROR(read);
      const auto inside = now.begin() + kGuardBytes;
      last = Bytes::Own(std::vector<std::byte>(inside, inside + size));
      if (entry.writable) std::fill_n(inside, size, entry.image.front());
      if (now == entry.image) continue;
      return absl::DataLossError(absl::StrCat("a kernel wrote byte ",
                                              std::ranges::mismatch(now, entry.image).in1 - inside,
                                              " of ", entry.name, ", which has ", size, " bytes"));
    }
    return last;
  }

 private:
  struct Entry {
    std::string name;
    bool writable;
    std::vector<std::byte> image;  // As it was before the run, with its guards.
    std::shared_ptr<_cl_mem> whole = {};
  };

  absl::StatusOr<Buffer> Add(Entry added) {
    Entry& entry = entries_.emplace_back(std::move(added));
    cl_int error = CL_SUCCESS;
    entry.whole = Own(clCreateBuffer(TestDevice().context(), CL_MEM_COPY_HOST_PTR,
                                     entry.image.size(), entry.image.data(), &error));
    if (error != CL_SUCCESS) return absl::InternalError(absl::StrCat("clCreateBuffer: ", error));
    const cl_buffer_region region{kGuardBytes, entry.image.size() - 2 * kGuardBytes};
    if (region.size == 0) return Buffer{};
    const auto inside =
        Own(clCreateSubBuffer(entry.whole.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error));
    if (error != CL_SUCCESS) return absl::InternalError(absl::StrCat("clCreateSubBuffer: ", error));
    return Buffer{inside.get(), nullptr, static_cast<int64_t>(region.size), inside};
  }

  std::deque<Entry> entries_;
};

absl::Status RunInParts(Queue& queue, const LoadedPlan& plan, const Bindings& bindings, int parts) {
  for (size_t launch = 0; launch < plan.plan.launches.size(); ++launch) {
    const int64_t groups = plan.plan.launches[launch].groups;
    // Last part first: no group may rely on another of its launch.
    for (int part = parts - 1; part >= 0; --part) {
      const int64_t first = groups * part / parts;
      const int64_t count = groups * (part + 1) / parts - first;
      if (count > 0) RETURN_IF_ERROR(queue.RunPart(plan, bindings, launch, first, count));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Bytes> Execute(const LaunchPlan& plan, const std::vector<Bytes>& inputs,
                              int64_t output_bytes, int parts) {
  ASSIGN_OR_RETURN(LoadedPlan loaded, TestDevice().Load(plan));
  Arena arena;
  for (size_t i = 0; i < plan.tables.size(); ++i) {
    ASSIGN_OR_RETURN(loaded.tables[i], arena.Input("a table", plan.tables[i]));
  }
  std::vector<Buffer> operands;
  for (const Bytes& input : inputs) {
    const std::string name = absl::StrCat("the read-only operand ", operands.size());
    ASSIGN_OR_RETURN(operands.emplace_back(), arena.Input(name, input.view()));
  }
  std::vector<Buffer> scratch;
  for (const int64_t size : plan.scratch_bytes) {
    ASSIGN_OR_RETURN(scratch.emplace_back(), arena.Writable("scratch", size, kNaN));
  }
  ASSIGN_OR_RETURN(const Buffer output, arena.Writable("y", output_bytes, kGarbage));

  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, Queue::Open(TestDevice()));
  const Bindings bindings{operands, output, scratch};
  const absl::Status queued =
      parts == 1 ? queue->Run(loaded, bindings) : RunInParts(*queue, loaded, bindings, parts);
  RETURN_IF_ERROR(queue->Finish().status());
  RETURN_IF_ERROR(queued);
  return arena.Inspect(*queue);
}

}  // namespace

Device& TestDevice() {
  // Never destroyed, since a driver may have unloaded by the time that static objects are.
  static const auto& device = *new auto(OpenTestDevice());
  if (!device.ok()) {
    std::cerr << device.status() << "\n";
    std::exit(EXIT_FAILURE);
  }
  return **device;
}

std::vector<KernelShape> TestShapes() {
  if (TestDevice().info().kind == "gpu" && !ReadSettings().small) return {KernelShape::kGpu};
  return {KernelShape::kCpu, KernelShape::kGpu};
}

const char* NameOf(KernelShape shape) { return shape == KernelShape::kCpu ? "cpu" : "gpu"; }

DeviceTraits TraitsFor(KernelShape shape) {
  DeviceTraits traits = TestDevice().traits();
  traits.shape = shape;
  return traits;
}

Operands OperandsOf(const reference::Inputs& inputs) {
  Operands operands;
  for (const std::optional<Tensor>& input : inputs) {
    operands.push_back(input ? std::optional(input->spec) : std::nullopt);
  }
  return operands;
}

absl::StatusOr<std::vector<Tensor>> RunBatch(const Operation& operation, std::span<const Tensor> xs,
                                             const reference::Inputs& inputs,
                                             const DeviceTraits& traits, int parts) {
  const Operands operands = OperandsOf(inputs);
  const int64_t jobs = std::ssize(xs);
  ASSIGN_OR_RETURN(const TensorSpec y, OutputOf(operation, operands));
  ASSIGN_OR_RETURN(const LaunchPlan plan, Plan(operation, operands, jobs, traits));

  std::vector<std::byte> joined;
  for (const Tensor& x : xs)
    joined.insert(joined.end(), x.bytes.view().begin(), x.bytes.view().end());
  std::vector<Bytes> bytes{Bytes::Own(std::move(joined))};
  for (size_t i = 1; i < inputs.size(); ++i)
    bytes.push_back(inputs[i] ? inputs[i]->bytes : Bytes{});

  Bytes output = bytes[0];
  if (!IsView(operation)) {
    ASSIGN_OR_RETURN(output, Execute(plan, bytes, jobs * y.bytes(), parts));
  }
  std::vector<Tensor> results(jobs);
  for (int64_t job = 0; job < jobs; ++job) {
    results[job] = {y, output.Slice(job * y.bytes(), y.bytes())};
  }
  return results;
}

absl::StatusOr<Tensor> RunAlone(const Operation& operation, const reference::Inputs& inputs,
                                const DeviceTraits& traits, int parts) {
  ASSIGN_OR_RETURN(const std::vector<Tensor> results,
                   RunBatch(operation, {&*inputs[0], 1}, inputs, traits, parts));
  return results[0];
}

absl::Status CheckIdentical(const Tensor& actual, const Tensor& expected) {
  if (actual == expected) return absl::OkStatus();
  if (actual.spec != expected.spec) {
    return absl::DataLossError(ToString(actual.spec) + " is not " + ToString(expected.spec));
  }
  const std::span<const std::byte> bytes = actual.bytes.view();
  const std::span<const std::byte> wanted = expected.bytes.view();
  const int64_t index =
      (std::ranges::mismatch(bytes, wanted).in1 - bytes.begin()) / SizeOf(actual.spec.dtype);
  return absl::DataLossError(absl::StrCat("element ", index, " has the bits of ",
                                          ToString(actual.At(index)), ", not of ",
                                          ToString(expected.At(index))));
}

}  // namespace opserve::testing
