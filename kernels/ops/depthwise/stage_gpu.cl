// On a GPU: elements that make no whole vector pass through local memory. Width and channels
// are one flat run there, and so are all the rows that a group takes whole. Runs move in aligned
// vectors wherever they begin.

#include "kernels/common/local_copies.cl"
#include "kernels/ops/depthwise/window.cl"

#define PER_VECTOR (16 / BYTES(X))
#define VECTOR_START(i) ((i) & -PER_VECTOR)

// With the zero and the spare elements of tile_gpu.cl.
#define FLAT_VECTORS (FLAT_BYTES / 16 + GROUP_SIZE / PER_VECTOR + 2)

// The part of x or y that a group stages. Rows count over all pictures.
typedef struct {
  index_t top, left;
  index_t start, step;  // In elements: of the first run, and from one to the next.
  int runs, length;
  int origin;  // Of the first run in the stage, where each keeps its place within a vector.
} Patch;

INLINE Patch patch_of(index_t top, index_t bottom, index_t left, index_t right, index_t width,
                      index_t depth, const StagedRuns* staged, const DepthwiseParams* p) {
  const bool whole = p->flat.chunks.value == 1;
  Patch patch = {top, whole ? 0 : left};
  patch.step = width * depth;
  patch.start = top * patch.step + patch.left * depth;
  patch.runs = whole ? 1 : bottom - top;
  patch.length = whole ? (bottom - top) * patch.step : (right - left) * depth;
  patch.origin = (int)staged->origin + (patch.start & (PER_VECTOR - 1));
  return patch;
}

// One of the vectors that the runs of a patch touch.
typedef struct {
  index_t at, first, end;  // Where the tensor has it, and its run.
  int staged_at;
} Vector;

INLINE int vectors_of(Patch patch, const StagedRuns* staged) {
  return (patch.runs - 1) * (int)staged->vectors.value +
         (uint)(patch.length + 2 * PER_VECTOR - 2) / PER_VECTOR;
}

INLINE Vector vector_of(Patch patch, const StagedRuns* staged, index_t i) {
  const int in_run = peel(&i, staged->vectors);
  const index_t first = patch.start + i * patch.step;
  const index_t at = VECTOR_START(first) + in_run * PER_VECTOR;
  return (Vector){at, first, first + patch.length,
                  patch.origin + i * (int)staged->pitch + (at - first)};
}

INLINE void fill_stage(local x_t* stage, global const x_t* x, Patch patch,
                       const DepthwiseParams* p) {
  if (LOCAL_ID == 0) stage[FLAT_BYTES / BYTES(X)] = X_ZERO(&p->c);
  const index_t count = (index_t)p->x_count;
  NO_UNROLL for (int i = LOCAL_ID; i < vectors_of(patch, &p->flat.x); i += GROUP_SIZE) {
    const Vector v = vector_of(patch, &p->flat.x, i);
    local uint4* const to = (local uint4*)(stage + v.staged_at);
    if (v.at >= v.end) continue;
    if (v.at + PER_VECTOR <= count) {
      end_copy(to, start_copy(to, x + v.at, true));
    } else {
      NO_UNROLL for (int k = 0; k < count - v.at; ++k) stage[v.staged_at + k] = x[v.at + k];
    }
  }
  close_copies();
}

// The vectors at the ends of a run are shared with other groups, and go element by element.
INLINE void empty_stage(local x_t* stage, global x_t* y, Patch patch, const DepthwiseParams* p) {
  NO_UNROLL for (int i = LOCAL_ID; i < vectors_of(patch, &p->flat.y); i += GROUP_SIZE) {
    const Vector v = vector_of(patch, &p->flat.y, i);
    if (v.at >= v.first && v.at + PER_VECTOR <= v.end) {
      STORE_ALIGNED(uint, 4, *(local uint4*)(stage + v.staged_at), y + v.at);
    }
  }
  if (((patch.start | patch.length | (patch.runs > 1 ? patch.step : 0)) & (PER_VECTOR - 1)) == 0) {
    return;
  }
  NO_UNROLL for (uint i = LOCAL_ID; i < patch.runs * 2 * PER_VECTOR; i += GROUP_SIZE) {
    const int run = i / (2 * PER_VECTOR), k = i % PER_VECTOR;
    const index_t first = patch.start + run * patch.step;
    const int head = -first & (PER_VECTOR - 1);
    const bool in_tail = i & PER_VECTOR;
    const int offset = in_tail ? head + VECTOR_START(MAX(patch.length - head, 0)) + k : k;
    if (offset < patch.length && (in_tail || k < head)) {
      y[first + offset] = stage[patch.origin + run * (int)p->flat.y.pitch + offset];
    }
  }
}
