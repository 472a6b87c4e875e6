#include "kernels/runtime/queue.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "core/status_macros.h"
#include "kernels/runtime/opencl.h"

namespace opserve {
namespace {

// Some drivers count the items of a launch in 32 bits.
constexpr int64_t kMaxItems = int64_t{1} << 30;

cl_mem Resolve(BufferRef ref, const LoadedPlan& plan, const Bindings& bindings) {
  const auto index = static_cast<size_t>(ref.index);
  switch (ref.kind) {
    case BufferRef::Kind::kOperand:
      return index < bindings.operands.size() ? bindings.operands[index].device : nullptr;
    case BufferRef::Kind::kOutput:
      return bindings.output.device;
    case BufferRef::Kind::kScratch:
      return bindings.scratch[index].device;
    case BufferRef::Kind::kTable:
      return plan.tables[index].device;
    default:
      return nullptr;
  }
}

// OpenCL tells of a command that ended abnormally through its event, and need not through clFinish.
cl_int FirstError(const std::vector<cl::Event>& events) {
  for (const cl::Event& event : events) {
    if (event() == nullptr) continue;  // It was never queued.
    const cl_int status = event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    if (status < 0) return status;
  }
  return CL_SUCCESS;
}

// Waits briefly for a command without sleeping. A thread that sleeps for PoCL's workers tends to
// wake on another core, and the cold caches there cost more than a small kernel does.
void SpinFor(const cl::Event& event) {
  if (event() == nullptr) return;  // It was never queued.
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kLongest(60);
  constexpr std::chrono::microseconds kInterval(1);  // Each look takes a lock that workers need.
  const Clock::time_point end = Clock::now() + kLongest;
  for (Clock::time_point now, next; (now = Clock::now()) < end;) {
    if (now < next) continue;
    if (event.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE) return;
    next = now + kInterval;
  }
}

double SecondsOf(const std::vector<cl::Event>& events) {
  cl_ulong nanoseconds = 0;
  for (const cl::Event& event : events) {
    nanoseconds += event.getProfilingInfo<CL_PROFILING_COMMAND_END>() -
                   event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  }
  return static_cast<double>(nanoseconds) * 1e-9;
}

}  // namespace

struct Queue::State {
  // Setting a kernel's arguments is not thread-safe, so each queue has kernel objects of its own.
  struct Kernels {
    std::weak_ptr<const Program> program;
    std::map<std::string, cl::Kernel> by_name;
  };

  absl::StatusOr<cl::Kernel*> FindKernel(const std::shared_ptr<const Program>& program,
                                         const std::string& name) {
    auto found = kernels.find(program.get());
    if (found == kernels.end() || found->second.program.expired()) {
      std::erase_if(kernels, [](const auto& entry) { return entry.second.program.expired(); });
      found = kernels.emplace(program.get(), Kernels{program, {}}).first;
    }
    cl::Kernel& kernel = found->second.by_name[name];
    if (kernel() == nullptr) {
      cl_int error = CL_SUCCESS;
      kernel = cl::Kernel(*program, name.c_str(), &error);
      RETURN_IF_ERROR(ClStatus(error, "creating the kernel " + name));
    }
    return &kernel;
  }

  // Where a command leaves its event, if the queue is timed.
  cl_event* EventIn(std::vector<cl::Event>& events) const {
    return timed ? &events.emplace_back()() : nullptr;
  }

  cl::CommandQueue queue;
  cl::Buffer probe;
  bool timed = false;
  bool spins = false;
  std::map<const Program*, Kernels> kernels;
  int64_t launches = 0;
  std::vector<cl::Event> transfers;
  std::vector<cl::Event> computations;
};

Queue::Queue(std::unique_ptr<State> state) : state_(std::move(state)) {}

Queue::~Queue() { state_->queue.finish(); }

absl::StatusOr<std::unique_ptr<Queue>> Queue::Open(Device& device, bool timed) {
  auto state = std::make_unique<State>();
  cl_int error = CL_SUCCESS;
  state->queue =
      cl::CommandQueue(cl::Context(device.context(), /*retainObject=*/true),
                       cl::Device(device.info().id), timed ? CL_QUEUE_PROFILING_ENABLE : 0, &error);
  RETURN_IF_ERROR(ClStatus(error, "creating a queue"));
  state->probe = cl::Buffer(cl::Context(device.context(), /*retainObject=*/true), CL_MEM_READ_WRITE,
                            sizeof(cl_int), nullptr, &error);
  RETURN_IF_ERROR(ClStatus(error, "creating a queue"));
  state->timed = timed;
  state->spins = device.info().kind == "cpu" && device.traits().compute_units > 1;
  return std::unique_ptr<Queue>(new Queue(std::move(state)));
}

absl::Status Queue::Write(std::span<const std::byte> from, const Buffer& to, int64_t offset) {
  if (from.empty()) return absl::OkStatus();
  return ClStatus(clEnqueueWriteBuffer(state_->queue(), to.device, CL_FALSE, offset, from.size(),
                                       from.data(), 0, nullptr, state_->EventIn(state_->transfers)),
                  "writing to the device");
}

absl::Status Queue::Read(const Buffer& from, int64_t offset, std::span<std::byte> to) {
  if (to.empty()) return absl::OkStatus();
  return ClStatus(clEnqueueReadBuffer(state_->queue(), from.device, CL_FALSE, offset, to.size(),
                                      to.data(), 0, nullptr, state_->EventIn(state_->transfers)),
                  "reading from the device");
}

absl::Status Queue::Run(const LoadedPlan& plan, const Bindings& bindings) {
  for (size_t i = 0; i < plan.plan.launches.size(); ++i) {
    RETURN_IF_ERROR(RunPart(plan, bindings, i, 0, plan.plan.launches[i].groups));
  }
  return absl::OkStatus();
}

absl::Status Queue::RunPart(const LoadedPlan& plan, const Bindings& bindings, size_t launch,
                            int64_t first, int64_t count) {
  const Launch& call = plan.plan.launches[launch];
  ASSIGN_OR_RETURN(cl::Kernel* const kernel,
                   state_->FindKernel(plan.programs[launch], call.kernel));
  cl_uint argument = 0;
  for (const BufferRef ref : call.buffers) {
    cl_mem memory = Resolve(ref, plan, bindings);
    RETURN_IF_ERROR(ClStatus(kernel->setArg(argument++, sizeof(cl_mem), &memory), call.kernel));
  }
  RETURN_IF_ERROR(
      ClStatus(kernel->setArg(argument++, call.params.size(), call.params.data()), call.kernel));

  const size_t group_size = call.group_size;
  for (const int64_t end = first + count; first < end;) {
    const int64_t groups = std::min(end - first, kMaxItems / call.group_size);
    const size_t items = groups * group_size;
    RETURN_IF_ERROR(ClStatus(kernel->setArg(argument, cl_long{first}), call.kernel));
    RETURN_IF_ERROR(ClStatus(
        clEnqueueNDRangeKernel(state_->queue(), (*kernel)(), 1, nullptr, &items, &group_size, 0,
                               nullptr, state_->EventIn(state_->computations)),
        call.kernel));
    ++state_->launches;
    first += groups;
  }
  return absl::OkStatus();
}

absl::Status Queue::Probe() {
  const cl_int word = 0;
  return ClStatus(state_->queue.enqueueWriteBuffer(state_->probe, CL_TRUE, 0, sizeof(word), &word),
                  "probing the device");
}

absl::StatusOr<QueueReport> Queue::Finish() {
  if (state_->spins && !state_->computations.empty()) SpinFor(state_->computations.back());
  cl_int error = state_->queue.finish();
  if (error == CL_SUCCESS) error = FirstError(state_->transfers);
  if (error == CL_SUCCESS) error = FirstError(state_->computations);
  const QueueReport report{.launches = std::exchange(state_->launches, 0),
                           .transfer_seconds = SecondsOf(std::exchange(state_->transfers, {})),
                           .compute_seconds = SecondsOf(std::exchange(state_->computations, {}))};
  RETURN_IF_ERROR(ClStatus(error, "waiting for the device"));
  return report;
}

}  // namespace opserve
