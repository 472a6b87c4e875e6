// Fewer transfers for a batch whose tensors lie in shared memory.
//
// A command costs NVIDIA's driver about 9 us, the time of 400 kB. Callers with several requests in
// flight mostly keep them in evenly spaced slots, and one command can move those together.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/runtime/queue.h"
#include "server/engine/job.h"

namespace opserve {

// The jobs' numbers, in the order in which their tensors lie in shared memory.
std::vector<size_t> TransferOrder(std::span<const std::unique_ptr<Job>> jobs);

// As many of the first `places` as lie evenly spaced in one region. The first is not null.
HostRows RowsAtStart(std::span<const Buffer* const> places);

}  // namespace opserve
