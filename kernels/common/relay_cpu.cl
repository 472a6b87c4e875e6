// One runner of a relay (see runtime/relay.h). It takes the groups of its own share of each leg, so
// that it mostly reads what its core wrote in the leg before, and then helps with the other shares.
//
// It waits only for groups that another runner has begun. So the relay ends however few of its
// runners the driver starts at once.

#include "kernels/common/relay_params.h"

typedef struct {
  const RelayTable* table;
  index_t own;
  index_t leg;
  index_t helped;  // The shares of this leg in which it has found no more.
  index_t before;  // The groups of all earlier legs.
} Runner;

#define COUNTER(r, i) (&((RelayCounter*)(r)->table->counters)[i].value)
#define LEG_OF(r) ((const RelayLeg*)(r)->table->legs + (r)->leg)
#define BUFFER_OF(r, i) ((global void*)LEG_OF(r)->buffers[i])

INLINE void await_groups(const Runner* r, index_t count) {
  for (long turns = 0; __atomic_load_n(COUNTER(r, 0), __ATOMIC_ACQUIRE) < count; ++turns) {
    __builtin_ia32_pause();
#if ASSEMBLY  // The runner that is late may be waiting for this very core.
    long sched_yield = 24;
    if (turns >= 1024) __asm__ volatile("syscall" : "+a"(sched_yield) : : "rcx", "r11", "memory");
#endif
  }
}

// The next group of one share, or -1.
INLINE index_t take_from(const Runner* r, index_t share) {
  const index_t groups = LEG_OF(r)->groups, runners = r->table->runners;
  const index_t first = share * groups / runners, end = (share + 1) * groups / runners;
  long* const counter = COUNTER(r, 1 + share);
  for (long seen = __atomic_load_n(counter, __ATOMIC_RELAXED);;) {
    const long taken = MAX(seen - (r->leg << 32), 0);
    if (first + taken >= end) return -1;
    if (__atomic_compare_exchange_n(counter, &seen, (r->leg << 32) + taken + 1, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      return first + taken;
    }
  }
}

// A group of LEG_OF(r) to run, or -1 at the end of the relay.
INLINE index_t take_group(Runner* r) {
  const index_t runners = r->table->runners;
  while (r->leg < r->table->leg_count) {
    for (; r->helped < runners; ++r->helped) {
      const index_t share = r->own + r->helped;
      const index_t group = take_from(r, share < runners ? share : share - runners);
      if (group >= 0) return group;
    }
    r->before += LEG_OF(r)->groups;
    r->helped = 0;
    if (++r->leg < r->table->leg_count) await_groups(r, r->before);
  }
  return -1;
}

INLINE void end_group(const Runner* r) { __atomic_fetch_add(COUNTER(r, 0), 1, __ATOMIC_RELEASE); }
