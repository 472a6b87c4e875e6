// What the host tells a relay: one launch that runs several in order. See runtime/relay.h.
#pragma once

#include "kernels/common/params.h"

#ifndef __OPENCL_VERSION__
namespace opserve {
#endif

#define RELAY_BUFFERS 8

// One of the launches. All but `groups` are addresses.
PARAMS(RelayLeg) {
  uint64_t buffers[RELAY_BUFFERS];
  uint64_t params;
  int64_t groups;
};

// Two lines of the cache, since a CPU fetches them in pairs.
PARAMS(RelayCounter) {
  int64_t value;
  int64_t apart[15];
};

PARAMS(RelayTable) {
  int64_t runners, leg_count;
  uint64_t legs;
  // The first counts the groups that are done. Then each runner has one for its share of a leg: the
  // leg's number in the upper half, and the groups taken in the lower.
  uint64_t counters;
};

#ifndef __OPENCL_VERSION__
}  // namespace opserve
#endif
