// The transforms of F(4x4, 3x3): Lavin and Gray, "Fast algorithms for convolutional neural
// networks" (2016). A job's transformed tiles are [36, tiles, channels].

#include "kernels/sweep/sweep.cl"
// It needs the sweep's LANES.
#include "kernels/activation/activation.cl"
#include "kernels/ops/winograd/params.h"

#define FOR_SPAN(i) UNROLL for (int i = 0; i < WINOGRAD_SPAN; ++i)
#define FOR_TILE(i) UNROLL for (int i = 0; i < WINOGRAD_TILE; ++i)

typedef struct {
  index_t pixel;        // Its first, among those of all images.
  index_t row, column;  // Of that pixel.
  index_t transformed;  // Its first element in the first plane.
  index_t to_residual;  // From its place in y.
} Tile;

INLINE Tile tile_at(index_t number, const WinogradParams* p) {
  index_t job = number, image = number;
  const index_t within = peel(&job, p->job_tiles);
  Tile tile;
  tile.column = peel(&image, p->across) * WINOGRAD_TILE - (index_t)p->left;
  tile.row = peel(&image, p->down) * WINOGRAD_TILE - (index_t)p->top;
  tile.pixel = (image * (index_t)p->height + tile.row) * (index_t)p->width + tile.column;
  tile.transformed = job * (index_t)p->tiles_step + within * (index_t)p->sweep.width;
  tile.to_residual = job * (index_t)(p->residual_step - p->y_step);
  return tile;
}

INLINE bool has_pixel(Tile tile, int i, int j, const WinogradParams* p) {
  return inside(tile.row + i, (index_t)p->height) && inside(tile.column + j, (index_t)p->width);
}

// In place, on six vectors that are `step` apart.
INLINE void spread(floatv* v, const int step) {
  const floatv a = v[0], b = v[step], c = v[2 * step], d = v[3 * step], e = v[4 * step];
  const floatv even = MAD(c, -4, e), odd = MAD(b, -4, d);
  v[0] = MAD(a, 4, MAD(c, -5, e));
  v[step] = even + odd;
  v[2 * step] = even - odd;
  v[3 * step] = MAD(d - b, 2, e - c);
  v[4 * step] = MAD(d - b, -2, e - c);
  v[5 * step] = MAD(b, 4, MAD(d, -5, v[5 * step]));
}

// The same from six vectors to the first four.
INLINE void gather(floatv* v, const int step) {
  const floatv near_sum = v[step] + v[2 * step], near_difference = v[step] - v[2 * step];
  const floatv far_sum = v[3 * step] + v[4 * step], far_difference = v[3 * step] - v[4 * step];
  v[0] = v[0] + near_sum + far_sum;
  v[step] = MAD(far_difference, 2, near_difference);
  v[2 * step] = MAD(far_sum, 4, near_sum);
  v[3 * step] = MAD(far_difference, 8, near_difference) + v[5 * step];
}

KERNEL winograd_in(global const float* restrict x, global float* restrict y, WinogradParams p,
                   long first_group) {
  const index_t channels = (index_t)p.sweep.width, plane = (index_t)p.job_tiles.value * channels;
  FOR_EACH_STRETCH(s, p.sweep) {
    const Tile tile = tile_at(s.row, &p);
    FOR_EACH_VECTOR(c, s) {
      floatv v[WINOGRAD_SPAN * WINOGRAD_SPAN];
      FOR_SPAN(i) {
        FOR_SPAN(j) {
          const index_t at = (tile.pixel + i * (index_t)p.width + j) * channels + c;
          v[6 * i + j] = has_pixel(tile, i, j, &p) ? LOAD(LANES, x + at) : (floatv)0;
        }
        spread(v + 6 * i, 1);
      }
      FOR_SPAN(j) {
        spread(v + j, 6);
        FOR_SPAN(i) STORE(LANES, v[6 * i + j], y + (tile.transformed + (6 * i + j) * plane + c));
      }
    }
  }
}

KERNEL winograd_out(global const float* restrict x, global const float* restrict bias,
                    global const float* restrict residual, global float* restrict y,
                    WinogradParams p, long first_group) {
  const index_t channels = (index_t)p.sweep.width, plane = (index_t)p.job_tiles.value * channels;
  FOR_EACH_STRETCH(s, p.sweep) {
    const Tile tile = tile_at(s.row, &p);
    FOR_EACH_VECTOR(c, s) {
      floatv v[WINOGRAD_SPAN * WINOGRAD_SPAN];
      FOR_SPAN(i) {
        FOR_SPAN(j) v[6 * i + j] = LOAD(LANES, x + (tile.transformed + (6 * i + j) * plane + c));
        gather(v + 6 * i, 1);
      }
      const floatv biases = LOAD(LANES, bias + c);
      FOR_TILE(j) {
        gather(v + j, 6);
        FOR_TILE(i) {
          if (!has_pixel(tile, i, j, &p)) continue;
          const index_t at = (tile.pixel + i * (index_t)p.width + j) * channels + c;
          floatv sum = v[6 * i + j] + biases;
          if (p.has_residual) sum += LOAD(LANES, residual + (at + tile.to_residual));
          STORE(LANES, with_one_nan(clip_lanes(sum, p.least, p.most)), y + at);
        }
      }
    }
  }
}
