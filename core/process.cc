#include "opserve/process.h"

#include <malloc.h>

#include "absl/synchronization/mutex.h"

namespace opserve {

void TuneProcess() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
#ifdef __GLIBC__
  // Setting either threshold stops both from adapting, so both are set where adapting would end.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

}  // namespace opserve
