// Times a copy from pinned host memory to a device and back: all the moving that a job must do.
//
//   pinned_copies DEVICE LOAD...
#include <algorithm>

#include "bench/peers/timing.h"
#include "core/status_macros.h"
#include "kernels/runtime/drivers.h"
#include "kernels/runtime/queue.h"

namespace opserve::bench {
namespace {

absl::Status Copy(std::span<char* const> words) {
  if (words.empty()) return absl::InvalidArgumentError("expected a device: gpu, cpu or an index");
  ASSIGN_OR_RETURN(const Load load, ParseLoad(words.subspan(1)));
  ConfigureDrivers(DefaultCacheDir());
  ASSIGN_OR_RETURN(DeviceInfo info, ChooseDevice(ListDevices(), words.front()));
  ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, Device::Open(std::move(info), {}));
  ASSIGN_OR_RETURN(const Buffer from, device->AllocateHost(load.bytes));
  ASSIGN_OR_RETURN(const Buffer on_device, device->Allocate(load.bytes));
  ASSIGN_OR_RETURN(const Buffer to, device->AllocateHost(load.bytes));
  ASSIGN_OR_RETURN(const std::unique_ptr<Queue> queue, Queue::Open(*device));

  const std::string bytes = RandomBytes(load.bytes);
  std::ranges::copy(std::as_bytes(std::span(bytes)), from.host);
  const auto there_and_back = [&]() -> absl::Status {
    RETURN_IF_ERROR(queue->Write(from.host_view(), on_device));
    RETURN_IF_ERROR(queue->Read(on_device, 0, to.host_view()));
    return queue->Finish().status();
  };
  RETURN_IF_ERROR(there_and_back());
  if (!std::ranges::equal(from.host_view(), to.host_view())) {
    return absl::DataLossError("the copy differs");
  }
  return TimeCalls(load, there_and_back);
}

}  // namespace
}  // namespace opserve::bench

int main(int argc, char** argv) {
  return opserve::bench::Finish(opserve::bench::Copy({argv + 1, argv + argc}));
}
