#include "kernels/runtime/queue.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <map>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/runtime/opencl.h"
#include "kernels/runtime/relay.h"

namespace opserve {
namespace {

// Some drivers count the items of a launch in 32 bits.
constexpr int64_t kMaxItems = int64_t{1} << 30;

const Buffer* Resolve(BufferRef ref, const LoadedPlan& plan, const Bindings& bindings) {
  static const Buffer none;
  const auto index = static_cast<size_t>(ref.index);
  switch (ref.kind) {
    case BufferRef::Kind::kOperand:
      return index < bindings.operands.size() ? &bindings.operands[index] : &none;
    case BufferRef::Kind::kOutput:
      return &bindings.outputs[index];
    case BufferRef::Kind::kFaults:
      return &bindings.faults;
    case BufferRef::Kind::kScratch:
      return &bindings.scratch[index];
    case BufferRef::Kind::kTable:
      return &plan.tables[index];
    default:
      return &none;
  }
}

// Rows as OpenCL takes them. Their `offset` on the device is a whole number of them.
struct Rectangle {
  Rectangle(const HostRows& rows, int64_t offset)
      : on_device{0, offset / rows.first.size(), 0},
        size{rows.first.size(), static_cast<size_t>(rows.count), 1} {}

  std::array<size_t, 3> on_device, on_host{}, size;
};

// A timed queue notes when it turns from transfers to launches, or back. An event for every
// command would double the cost of a launch on NVIDIA's driver. An out-of-order queue, or one
// without profiling, makes a launch no cheaper there.
struct Phase {
  bool computes = false;
  cl::Event first;  // Null if the command could not be queued.
  int commands = 0;
};

// OpenCL tells of a command that ended abnormally through its event, and need not through clFinish.
cl_int FirstError(const std::vector<Phase>& phases) {
  for (const Phase& phase : phases) {
    const cl_int status = phase.first.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>();
    if (status < 0) return status;
  }
  return CL_SUCCESS;
}

// Waits briefly for a command without sleeping. A thread that sleeps for PoCL's workers tends to
// wake on another core, and the cold caches there cost more than a small kernel does.
void SpinFor(const cl::Event& event) {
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

// The last phase is of one command.
void AddTimes(const std::vector<Phase>& phases, QueueReport& report) {
  for (size_t i = 0; i < phases.size(); ++i) {
    const cl_ulong start = phases[i].first.getProfilingInfo<CL_PROFILING_COMMAND_START>();
    const cl_ulong end = i + 1 < phases.size() && phases[i].commands > 1
                             ? phases[i + 1].first.getProfilingInfo<CL_PROFILING_COMMAND_START>()
                             : phases[i].first.getProfilingInfo<CL_PROFILING_COMMAND_END>();
    if (start == 0) continue;  // NVIDIA's driver now and then has no time for a command.
    (phases[i].computes ? report.compute_seconds : report.transfer_seconds) +=
        static_cast<double>(std::max(end, start) - start) * 1e-9;
  }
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

  // With no `buffers`, the kernel gets null for each.
  absl::Status Enqueue(const std::shared_ptr<const Program>& program, const Launch& call,
                       std::span<const Buffer* const> buffers, std::span<const std::byte> params,
                       int64_t first, int64_t count) {
    ASSIGN_OR_RETURN(cl::Kernel* const kernel, FindKernel(program, call.kernel));
    cl_uint argument = 0;
    for (; argument < call.buffers.size(); ++argument) {
      cl_mem memory = buffers.empty() ? nullptr : buffers[argument]->device;
      RETURN_IF_ERROR(ClStatus(kernel->setArg(argument, sizeof(cl_mem), &memory), call.kernel));
    }
    RETURN_IF_ERROR(
        ClStatus(kernel->setArg(argument++, params.size(), params.data()), call.kernel));

    const std::array<size_t, 3> group{static_cast<size_t>(call.group_size), 1, 1};
    for (const int64_t end = first + count; first < end;) {
      const int64_t groups = std::min(end - first, kMaxItems / call.group_size);
      std::array<size_t, 3> items{group[0], 1, 1};
      items[group_axis] *= groups;
      RETURN_IF_ERROR(ClStatus(kernel->setArg(argument, cl_long{first}), call.kernel));
      RETURN_IF_ERROR(ClStatus(
          clEnqueueNDRangeKernel(queue(), (*kernel)(), group_axis + 1, nullptr, items.data(),
                                 group.data(), 0, nullptr, EventFor(/*computes=*/true)),
          call.kernel));
      first += groups;
    }
    return absl::OkStatus();
  }

  // Every other command calls this first, unless the queue is idle.
  absl::Status StartRelay() {
    Relay* const relay = std::exchange(open_relay, nullptr);
    if (relay == nullptr) return absl::OkStatus();
    const auto [runners, params] = relay->Close(cores);
    return Enqueue(relay->program(), relay->first(), {}, params, 0, runners);
  }

  // Where a command leaves its event, if the queue is timed.
  cl_event* EventFor(bool computes) {
    if (!timed && !began) began = std::chrono::steady_clock::now();
    if (!timed) return nullptr;
    // A CPU's events are cheap, and spinning needs that of the last launch.
    if (spins || phases.empty() || phases.back().computes != computes)
      phases.push_back({computes, {}});
    return phases.back().commands++ == 0 ? &phases.back().first() : nullptr;
  }

  cl::Device part;  // Or the whole.
  cl::CommandQueue queue;
  cl::Buffer probe;
  bool timed = false;
  bool spins = false;
  // PoCL loads a kernel anew for each grid that is wider than any before. Up to version 5 it then
  // mixes up the copies' counts of users, and aborts if another queue was running the older one. It
  // takes no notice of the third axis, so there all grids are alike.
  cl_uint group_axis = 0;
  std::map<const Program*, Kernels> kernels;
  int64_t launches = 0;
  std::optional<std::chrono::steady_clock::time_point> began;  // If it is not timed.
  std::vector<Phase> phases;
  int64_t cores = 1;
  std::list<Relay> relays;      // Until they have run.
  Relay* open_relay = nullptr;  // The last of them, while launches may still join it.
};

Queue::Queue(std::unique_ptr<State> state) : state_(std::move(state)) {}

Queue::~Queue() { state_->queue.finish(); }

absl::StatusOr<std::unique_ptr<Queue>> Queue::Open(Device& device, bool timed) {
  return OpenOn(device, device.info().id, timed);
}

// OpenCL does not promise that the whole device's context and programs serve its parts. PoCL's do.
std::vector<std::unique_ptr<Queue>> Queue::OpenOnParts(Device& device, int count) {
  const int cores = device.traits().compute_units;
  if (device.info().platform != kPoclPlatform || count < 2 || count > cores) return {};
  std::vector<cl_device_partition_property> sizes{CL_DEVICE_PARTITION_BY_COUNTS};
  for (int i = 0; i < count; ++i) sizes.push_back((cores + i) / count);
  sizes.insert(sizes.end(), {CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0});
  std::vector<cl::Device> parts;
  if (cl::Device(device.info().id).createSubDevices(sizes.data(), &parts) != CL_SUCCESS) return {};
  std::vector<std::unique_ptr<Queue>> queues;
  for (const cl::Device& part : parts) {
    absl::StatusOr<std::unique_ptr<Queue>> queue = OpenOn(device, part(), /*timed=*/true);
    if (!queue.ok()) return {};
    queues.push_back(*std::move(queue));
    queues.back()->state_->spins = false;  // Every core has work.
  }
  return queues;
}

absl::StatusOr<std::unique_ptr<Queue>> Queue::OpenOn(Device& device, cl_device_id part,
                                                     bool timed) {
  auto state = std::make_unique<State>();
  state->part = cl::Device(part, /*retainObject=*/true);
  cl_int error = CL_SUCCESS;
  state->queue = cl::CommandQueue(cl::Context(device.context(), /*retainObject=*/true), state->part,
                                  timed ? CL_QUEUE_PROFILING_ENABLE : 0, &error);
  RETURN_IF_ERROR(ClStatus(error, "creating a queue"));
  state->probe = cl::Buffer(cl::Context(device.context(), /*retainObject=*/true), CL_MEM_READ_WRITE,
                            sizeof(cl_int), nullptr, &error);
  RETURN_IF_ERROR(ClStatus(error, "creating a queue"));
  state->timed = timed;
  state->cores = state->part.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  if (device.info().platform == kPoclPlatform && device.info().kind == "cpu") state->group_axis = 2;
  state->spins = device.info().kind == "cpu" && device.traits().compute_units > 1;
  return std::unique_ptr<Queue>(new Queue(std::move(state)));
}

absl::Status Queue::Write(std::span<const std::byte> from, const Buffer& to, int64_t offset) {
  if (from.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(state_->StartRelay());
  return ClStatus(
      clEnqueueWriteBuffer(state_->queue(), to.device, CL_FALSE, offset, from.size(), from.data(),
                           0, nullptr, state_->EventFor(/*computes=*/false)),
      "writing to the device");
}

absl::Status Queue::Read(const Buffer& from, int64_t offset, std::span<std::byte> to) {
  if (to.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(state_->StartRelay());
  return ClStatus(clEnqueueReadBuffer(state_->queue(), from.device, CL_FALSE, offset, to.size(),
                                      to.data(), 0, nullptr, state_->EventFor(/*computes=*/false)),
                  "reading from the device");
}

absl::Status Queue::Write(const HostRows& from, const Buffer& to, int64_t offset) {
  if (from.count == 1) return Write(from.first, to, offset);
  RETURN_IF_ERROR(state_->StartRelay());
  const Rectangle r(from, offset);
  return ClStatus(
      clEnqueueWriteBufferRect(state_->queue(), to.device, CL_FALSE, r.on_device.data(),
                               r.on_host.data(), r.size.data(), 0, 0, from.pitch, 0,
                               from.first.data(), 0, nullptr, state_->EventFor(/*computes=*/false)),
      "writing to the device");
}

absl::Status Queue::Read(const Buffer& from, int64_t offset, const HostRows& to) {
  if (to.count == 1) return Read(from, offset, to.first);
  RETURN_IF_ERROR(state_->StartRelay());
  const Rectangle r(to, offset);
  return ClStatus(
      clEnqueueReadBufferRect(state_->queue(), from.device, CL_FALSE, r.on_device.data(),
                              r.on_host.data(), r.size.data(), 0, 0, to.pitch, 0, to.first.data(),
                              0, nullptr, state_->EventFor(/*computes=*/false)),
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
  const std::shared_ptr<const Program>& program = plan.programs[launch];
  absl::InlinedVector<const Buffer*, RELAY_BUFFERS> buffers;
  for (const BufferRef ref : call.buffers) buffers.push_back(Resolve(ref, plan, bindings));
  const bool relays = count > 0 && count == call.groups && Relay::Suits(call, buffers);
  Relay*& open = state_->open_relay;
  if (!relays || (open != nullptr && open->program() != program)) {
    RETURN_IF_ERROR(state_->StartRelay());
  }
  state_->launches += CeilDiv(count, kMaxItems / call.group_size);
  if (!relays) return state_->Enqueue(program, call, buffers, call.params, first, count);
  if (open == nullptr) open = &state_->relays.emplace_back(program, call);
  open->Add(call, buffers);
  return absl::OkStatus();
}

absl::Status Queue::Probe() {
  const cl_int word = 0;
  return ClStatus(state_->queue.enqueueWriteBuffer(state_->probe, CL_TRUE, 0, sizeof(word), &word),
                  "probing the device");
}

absl::StatusOr<QueueReport> Queue::Finish() {
  const absl::Status started = state_->StartRelay();
  std::vector<Phase> phases = std::exchange(state_->phases, {});
  std::erase_if(phases, [](const Phase& phase) { return phase.first() == nullptr; });
  if (cl::Event end; !phases.empty() && phases.back().commands > 1 &&
                     state_->queue.enqueueMarkerWithWaitList(nullptr, &end) == CL_SUCCESS) {
    phases.push_back({phases.back().computes, end, 1});
  }
  if (state_->spins && !phases.empty()) SpinFor(phases.back().first);
  cl_int error = state_->queue.finish();
  state_->relays.clear();
  if (error == CL_SUCCESS) error = FirstError(phases);
  QueueReport report{.launches = std::exchange(state_->launches, 0)};
  if (const auto began = std::exchange(state_->began, std::nullopt)) {
    report.compute_seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - *began).count();
  }
  RETURN_IF_ERROR(started);
  RETURN_IF_ERROR(ClStatus(error, "waiting for the device"));
  AddTimes(phases, report);
  return report;
}

}  // namespace opserve
