// softmax on a GPU. A team of members shares a piece, and reads it three times: once from memory,
// and then from the cache.

#include "kernels/ops/softmax/pieces.cl"

// A team's values combine in two steps, of at most this many each.
#define FAN 16

// A member of the group. From the lowest, the bits of its slot are: some of its team's number, its
// rank in the team, and the rest of the team's number.
typedef struct {
  int rank;
  int leader;      // The slot of rank 0.
  index_t number;  // Of the team's piece.
  Piece piece;
} Member;

INLINE Member member_at(int slot, index_t group, const SoftmaxParams* p) {
  const int across = (int)p->across_log2, team = (int)p->team_log2;
  Member m;
  m.rank = slot >> across & ((1 << team) - 1);
  m.leader = slot - (m.rank << across);
  m.number = group * (SOFTMAX_MEMBERS >> team) + (slot >> (across + team) << across) +
             (slot & ((1 << across) - 1));
  m.piece = piece_at(m.number, p);
  return m;
}

#define FOR_EACH_SLOT(slot)                                                \
  for (int turn = 0, slot = LOCAL_ID; turn < SOFTMAX_MEMBERS / GROUP_SIZE; \
       ++turn, slot += GROUP_SIZE)

// `at` goes through the indices of a member's elements.
#define FOR_EACH_ELEMENT(at, m)                                                                   \
  _Pragma("unroll 4") for (uindex_t i = m.rank, at = m.piece.start + i * (uindex_t)p.inner.value; \
                           i < m.piece.length; i += team, at += team * (uindex_t)p.inner.value)

// The sum or the maximum of the team's values at the ranks `first`, `first + step`, ... below
// `end`.
INLINE real_t combine(local const real_t* values, Member m, int first, int step, int end,
                      const bool adds, const SoftmaxParams* p) {
  real_t all = adds ? 0 : LOWEST;
  NO_UNROLL for (int rank = first; rank < end; rank += step) {
    const real_t v = values[m.leader + (rank << (int)p->across_log2)];
    all = adds ? all + v : MAX(v, all);
  }
  return all;
}

KERNEL softmax(global const x_t* restrict x, global x_t* restrict y,
               global Measure* restrict measures, SoftmaxParams p, long first_group) {
  local real_t own[SOFTMAX_MEMBERS], maxima[SOFTMAX_MEMBERS], sums[SOFTMAX_MEMBERS];
  const int team = 1 << (int)p.team_log2, fan = MIN(team, FAN);
  const bool measuring = p.stage != SOFTMAX_FINISH;

  FOR_EACH_SLOT(slot) {
    const Member m = member_at(slot, GROUP_ID, &p);
    real_t most = LOWEST;
    if (measuring) FOR_EACH_ELEMENT(at, m) most = fmax(DECODE(X, 1, x[at]), most);
    own[slot] = most;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_SLOT(slot) {
    const Member m = member_at(slot, GROUP_ID, &p);
    if (m.rank < FAN) maxima[slot] = combine(own, m, m.rank, FAN, team, false, &p);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  real_t mosts[SOFTMAX_MEMBERS / GROUP_SIZE];
  FOR_EACH_SLOT(slot) {
    const Member m = member_at(slot, GROUP_ID, &p);
    const real_t most = mosts[turn] = combine(maxima, m, 0, 1, fan, false, &p);
    real_t sum = 0;
    if (measuring) FOR_EACH_ELEMENT(at, m) sum += exp(DECODE(X, 1, x[at]) - most);
    own[slot] = sum;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_SLOT(slot) {
    const Member m = member_at(slot, GROUP_ID, &p);
    if (m.rank < FAN) sums[slot] = combine(own, m, m.rank, FAN, team, true, &p);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_SLOT(slot) {
    const Member m = member_at(slot, GROUP_ID, &p);
    if (m.piece.length == 0) continue;
    Measure whole = {mosts[turn], combine(sums, m, 0, 1, fan, true, &p)};
    if (p.stage == SOFTMAX_MEASURE) {
      if (m.rank == 0) measures[m.number] = whole;
      continue;
    }
    if (!measuring) whole = measures[m.number];
    const real_t scale = 1 / whole.sum;
    FOR_EACH_ELEMENT(at, m) {
      const real_t v = exp(DECODE(X, 1, x[at]) - whole.most) * scale;
      y[at] = ENCODE(X, 1, v != v ? ONE_NAN : v);
    }
  }
}
