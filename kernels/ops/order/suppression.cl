// A group takes one class of one image, and each item keeps a list of its own candidates. A round
// picks the best of all, and each item drops what that one overlaps, so nothing is sorted.

#include "kernels/ops/order/keys.cl"
#include "kernels/ops/order/params.h"

// Greater for a higher score, and then for an earlier box. Never 0.
INLINE ulong candidate_of(float score, uint box) { return upsample(key_of(as_uint(score)), ~box); }
INLINE uint box_of(ulong candidate) { return ~(uint)candidate; }

// The least corner, and then the greatest.
INLINE float4 corners_of(global const float* boxes, ulong candidate, bool centred) {
  global const float* const box = boxes + 4 * (index_t)box_of(candidate);
  const float2 a = (float2)(box[0], box[1]), b = (float2)(box[2], box[3]);
  if (centred) return (float4)(a - b * 0.5f, a + b * 0.5f);
  return (float4)(MIN(a, b), MAX(a, b));
}

INLINE float area_of(float4 box) { return (box.z - box.x) * (box.w - box.y); }

INLINE bool overlaps(float4 a, float4 b, float allowed) {
  const float4 both = (float4)(MAX(a.lo, b.lo), MIN(a.hi, b.hi));
  if (both.z <= both.x || both.w <= both.y) return false;
  const float shared = area_of(both);
  return shared / (area_of(a) + area_of(b) - shared) > allowed;
}

INLINE ulong best_of_group(ulong own, local ulong* bests) {
#if GROUP_SIZE > 1
  bests[LOCAL_ID] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int width = GROUP_SIZE / 2; width > 0; width /= 2) {
    if (LOCAL_ID < width) bests[LOCAL_ID] = MAX(bests[LOCAL_ID], bests[LOCAL_ID + width]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  own = bests[0];
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  return own;
}

KERNEL suppress(global const float* boxes, global const float* scores, global const float* overlap,
                global const float* least_score, global ulong* restrict candidates,
                global long* restrict picks, global uchar* restrict used, SuppressionParams p,
                long first_group) {
  local ulong bests[GROUP_SIZE];
  const index_t list = GROUP_ID, count = p.boxes, most = p.most;
  index_t job = list;
  const index_t category = peel(&job, p.classes), image = peel(&job, p.images);
  boxes += job * p.boxes_job_stride + image * count * 4;
  scores += job * p.scores_job_stride + (image * p.classes.value + category) * count;
  candidates += list * count;
  const float allowed = list < p.lists ? overlap[job * p.overlap_job_stride] : 0;
  const float least = p.has_least_score ? least_score[job * p.least_score_job_stride] : 0;

  index_t end = LOCAL_ID;
  ulong best = 0;
  for (index_t box = LOCAL_ID; box < count; box += GROUP_SIZE) {
    if (p.has_least_score && !(scores[box] > least)) continue;
    const ulong candidate = candidate_of(scores[box], box);
    best = MAX(best, candidate);
    candidates[end] = candidate;
    end += GROUP_SIZE;
  }

  index_t picked = 0;
  for (; picked < most; ++picked) {
    const ulong winner = best_of_group(best, bests);
    if (winner == 0) break;
    if (LOCAL_ID == 0) picks[(list * most + picked) * 3 + 2] = box_of(winner);
    const float4 corners = corners_of(boxes, winner, p.centred);
    const index_t stop = end;
    end = LOCAL_ID;
    best = 0;
    for (index_t i = LOCAL_ID; i < stop; i += GROUP_SIZE) {
      const ulong candidate = candidates[i];
      if (candidate == winner) continue;
      if (overlaps(corners, corners_of(boxes, candidate, p.centred), allowed)) continue;
      best = MAX(best, candidate);
      candidates[end] = candidate;
      end += GROUP_SIZE;
    }
  }

  for (index_t slot = LOCAL_ID; slot < most; slot += GROUP_SIZE) {
    global long* const pick = picks + (list * most + slot) * 3;
    pick[0] = image;
    pick[1] = category;
    if (slot >= picked) pick[2] = 0;
    used[list * most + slot] = slot < picked;
  }
}
