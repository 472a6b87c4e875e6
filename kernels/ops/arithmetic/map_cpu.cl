// A Map on a CPU. An item goes through its share of y in blocks. It first spreads an operand that
// is not dense over a block in the cache, so that short rows too are computed in whole vectors.

#define WIDTH N
#include "kernels/ops/arithmetic/map.cl"

#define BLOCK (4096 / BYTES(X))

// Writes the operand's elements for `count` indices of y from `first` on, and up to N more.
INLINE void spread(global const x_t* from, const MapOperand* o, global const MapAxis* table,
                   index_t first, int count, x_t* to) {
  const index_t length = o->run.length.value;
  for (int done = 0; done < count;) {
    const Place at = place_of(first + done, o, table);
    global const x_t* run = from + at.start;
    const index_t in_rows = (o->rows.length.value - at.row) * length - at.in_run;
    const int end = MIN(done + in_rows, count);
    if (o->run.stride != 0 && length < N && at.in_run == 0) {  // One vector holds every row.
      x_t lanes[N];
      NO_UNROLL for (int i = 0; i < N; ++i) lanes[i] = run[MIN(i, length - 1)];
      const xv row = LOAD(N, lanes);
      for (; done < end; done += length) STORE(N, row, to + done);
      done = end;
    }
    for (index_t skip = at.in_run; done < end; skip = 0, run += o->rows.stride) {
      const int take = MIN(length - skip, end - done);
      if (o->run.stride == 0) {
        const xv same = *run;
        NO_UNROLL for (int i = 0; i < take; i += N) STORE(N, same, to + done + i);
      } else if (take >= N) {
        NO_UNROLL for (int i = 0; i < take; i += N) {
          const int whole = MIN(i, take - N);
          STORE(N, LOAD(N, run + skip + whole), to + done + whole);
        }
      } else {
        NO_UNROLL for (int i = 0; i < take; ++i) to[done + i] = run[skip + i];
      }
      done += take;
      if (o->run.stride != 0 && length < N) break;  // The other rows are whole.
    }
  }
}

KERNEL map(MAP_BUFFERS, MapParams p, long first_group) {
  const index_t end = MIN((GROUP_ID + 1) * MAP_CPU_SHARE, p.count);
  x_t a_block[BLOCK + N], b_block[BLOCK + N];
  for (index_t first = GROUP_ID * MAP_CPU_SHARE; first < end; first += BLOCK) {
    const int count = MIN(end - first, BLOCK);
    const bool a_direct = p.a.dense && count % N == 0, b_direct = p.b.dense && count % N == 0;
    if (!a_direct) spread(a, &p.a, a_table, first, count, a_block);
    if (!b_direct) spread(b, &p.b, b_table, first, count, b_block);
    for (int i = 0; i < count; i += N) {
      const xv v = evaluate(a_direct ? LOAD(N, a + first + i) : LOAD(N, a_block + i),
                            b_direct ? LOAD(N, b + first + i) : LOAD(N, b_block + i), &p);
      if (i + N <= count) {
        STORE(N, v, y + first + i);
      } else {
        STORE(N, v, a_block);
        NO_UNROLL for (int k = i; k < count; ++k) y[first + k] = a_block[k - i];
      }
    }
  }
}
