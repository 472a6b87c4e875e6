// Every bound on what callers can make the server hold or do.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "absl/status/status.h"

namespace opserve {

// Each field is set by the flag of its name. LimitTable says what it means.
struct Limits {
  int64_t max_message_bytes = int64_t{256} << 20;
  int64_t max_message_parts = 1 << 18;
  int64_t max_tensor_bytes = int64_t{4} << 30;
  int64_t max_working_bytes = int64_t{16} << 30;
  int64_t max_plan_bytes = int64_t{256} << 20;
  int64_t max_arithmetic = 4'000'000'000'000;
  int64_t max_steps = 1024;
  int64_t max_batch_size = 64;
  int64_t max_batch_bytes = int64_t{256} << 20;
  int64_t max_queued_requests = 4096;
  int64_t max_queued_bytes = int64_t{8} << 30;
  int64_t max_streams = 1024;
  int64_t max_stream_requests = 256;
  int64_t max_reads = 64;
  int64_t max_transport_bytes = int64_t{4} << 30;
  int64_t max_stall_seconds = 60;
  int64_t max_device_wait_seconds = 60;
  int64_t max_build_seconds = 120;
  int64_t max_stored_bytes = int64_t{1} << 30;
  int64_t max_model_bytes = int64_t{1} << 40;
  int64_t max_image_pixels = 1 << 27;
  int64_t max_regions = 256;
  int64_t max_plans = 1024;
  int64_t max_programs = 1024;
  int64_t max_pooled_bytes = int64_t{1} << 30;
  int64_t max_disk_cache_bytes = int64_t{1} << 30;

  // The device's own limit on one buffer, which no flag sets.
  int64_t max_allocation_bytes = std::numeric_limits<int64_t>::max();
};

using Limit = int64_t Limits::*;

struct LimitInfo {
  Limit field;
  const char* name;
  const char* help;
  int64_t least = 1;
  int64_t most = int64_t{1} << 56;
};

// The flags, GetInfo and refusals all derive from this table.
std::span<const LimitInfo> LimitTable();

// Lowers the budgets to what fits into so much memory, but none of those in `kept`.
// `device_bytes` is the memory of the smallest device, which may work in the host's memory.
void FitToMemory(int64_t host_bytes, int64_t device_bytes, bool device_is_host,
                 std::span<const Limit> kept, Limits& limits);

// "--max_steps=1024"
std::string FlagOf(const Limits& limits, Limit limit);

// The refusal of a request that no retry can help: "`what`, over the limit --max_steps=1024".
absl::Status OverLimit(absl::string_view what, const Limits& limits, Limit limit);

// The refusal of a request that may fit once others have finished.
absl::Status Busy(absl::string_view what, const Limits& limits, Limit limit);

// Whether a tensor of this size may be allocated.
absl::Status CheckTensorSize(absl::string_view name, int64_t bytes, const Limits& limits);

}  // namespace opserve
