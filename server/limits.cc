#include "server/limits.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "core/printable.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// Protobuf cannot parse a message of 2 GiB.
constexpr int64_t kLargestMessage = std::numeric_limits<int32_t>::max();

constexpr int64_t kYear = int64_t{365} * 24 * 3600;

constexpr auto kLimits = std::to_array<LimitInfo>({
    {&Limits::max_message_bytes, "max_message_bytes",
     "Size of one request or response; clients send larger tensors in chunks", 1024,
     kLargestMessage},
    // A message under 16 KiB is not counted, and cannot have more than the least.
    {&Limits::max_message_parts, "max_message_parts",
     "Steps, tensors, names and lists in one request", 8192},
    {&Limits::max_tensor_bytes, "max_tensor_bytes", "Size of any input, intermediate or output"},
    {&Limits::max_working_bytes, "max_working_bytes",
     "Size of all tensors that a batch needs at once"},
    {&Limits::max_plan_bytes, "max_plan_bytes", "Size of a request's descriptions and tables"},
    {&Limits::max_arithmetic, "max_arithmetic", "Multiply-adds, or moved elements, of one request"},
    {&Limits::max_steps, "max_steps", "Steps in a request's own pipeline"},
    {&Limits::max_batch_size, "max_batch_size", "Requests in a batch; 1 turns batching off"},
    {&Limits::max_batch_bytes, "max_batch_bytes", "Size of a batch's largest tensor"},
    {&Limits::max_queued_requests, "max_queued_requests", "Requests accepted and not yet answered"},
    {&Limits::max_queued_bytes, "max_queued_bytes", "Inputs and outputs of those requests"},
    {&Limits::max_streams, "max_streams", "Open streams of requests"},
    {&Limits::max_stream_requests, "max_stream_requests",
     "Unanswered requests at which a stream stops being read"},
    {&Limits::max_reads, "max_reads", "Messages being received at once, outside streams"},
    {&Limits::max_transport_bytes, "max_transport_bytes",
     "gRPC's own buffers, beyond which it resets calls", 16 << 20},
    {&Limits::max_stall_seconds, "max_stall_seconds",
     "Time for a caller to send, or to take, one message", 1, kYear},
    {&Limits::max_device_wait_seconds, "max_device_wait_seconds",
     "Time for a device to answer before it counts as hung", 1, kYear},
    {&Limits::max_build_seconds, "max_build_seconds",
     "Time for a driver's compiler to build one program", 1, kYear},
    {&Limits::max_stored_bytes, "max_stored_bytes", "Size of all stored tensors", 0},
    {&Limits::max_model_bytes, "max_model_bytes", "Weights of all loaded models"},
    {&Limits::max_image_pixels, "max_image_pixels", "Width times height of an encoded image", 1,
     1 << 29},
    {&Limits::max_regions, "max_regions", "Registered regions of shared memory"},
    {&Limits::max_plans, "max_plans", "Plans kept for each model, and for all other calls"},
    {&Limits::max_programs, "max_programs", "Built programs kept in memory"},
    {&Limits::max_pooled_bytes, "max_pooled_bytes",
     "Idle buffers kept for reuse, on the device and on the host each", 0},
    {&Limits::max_disk_cache_bytes, "max_disk_cache_bytes", "Built programs kept on disk", 0},
});

}  // namespace

std::span<const LimitInfo> LimitTable() { return kLimits; }

void FitToMemory(int64_t host_bytes, int64_t device_bytes, bool device_is_host,
                 std::span<const Limit> kept, Limits& limits) {
  constexpr int64_t kMiB = 1 << 20;
  constexpr int64_t kProgramsAndCompilers = 512 * kMiB;
  const int64_t host = std::max(host_bytes - kProgramsAndCompilers, host_bytes / 4);
  const auto lower = [&](Limit limit, int64_t bytes) {
    if (std::ranges::count(kept, limit) > 0) return;
    const LimitInfo& info = *std::ranges::find(kLimits, limit, &LimitInfo::field);
    limits.*limit = std::min(limits.*limit, std::max({bytes / kMiB * kMiB, kMiB, info.least}));
  };
  // Size classes add up to a quarter to the first two. A GPU works on two batches at once.
  lower(&Limits::max_queued_bytes, host / 3);
  lower(&Limits::max_working_bytes, device_bytes / 2);
  if (device_is_host) lower(&Limits::max_working_bytes, host / 3);
  lower(&Limits::max_stored_bytes, std::min(host / 16, device_bytes / 8));
  lower(&Limits::max_pooled_bytes, std::min(host / 16, device_bytes / 8));
  lower(&Limits::max_model_bytes, (device_is_host ? host_bytes : device_bytes) / 4 * 3);
  lower(&Limits::max_transport_bytes, host / 4);
}

std::string FlagOf(const Limits& limits, Limit limit) {
  const LimitInfo& info = *std::ranges::find(kLimits, limit, &LimitInfo::field);
  return absl::StrCat("--", info.name, "=", limits.*limit);
}

absl::Status OverLimit(absl::string_view what, const Limits& limits, Limit limit) {
  return WithReason(
      absl::ResourceExhaustedError(absl::StrCat(what, ", over the limit ", FlagOf(limits, limit))),
      Reason::kLimitExceeded);
}

absl::Status Busy(absl::string_view what, const Limits& limits, Limit limit) {
  return WithReason(absl::ResourceExhaustedError(
                        absl::StrCat(what, " (", FlagOf(limits, limit), "); retry shortly")),
                    Reason::kQueueFull);
}

absl::Status CheckTensorSize(absl::string_view name, int64_t bytes, const Limits& limits) {
  if (bytes <= std::min(limits.max_tensor_bytes, limits.max_allocation_bytes)) {
    return absl::OkStatus();
  }
  const std::string what = absl::StrCat(Printable(name), " takes ", bytes, " bytes");
  if (bytes > limits.max_tensor_bytes) return OverLimit(what, limits, &Limits::max_tensor_bytes);
  return WithReason(absl::ResourceExhaustedError(absl::StrCat(
                        what, ", over the device's largest allocation of ",
                        limits.max_allocation_bytes, "; --device chooses another device")),
                    Reason::kLimitExceeded);
}

}  // namespace opserve
