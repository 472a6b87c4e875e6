// depthwise_conv on a CPU, with vectors along the rows: for nchw, and for nhwc with few channels.
// An item first copies the part of a plane that it reads to private memory, as numbers and with the
// border, so the loop over the taps knows nothing of types, layouts or edges.

#include "kernels/ops/depthwise/window.cl"

// Copies `count` columns of a row, from `origin` on. It may write up to 7 more.
INLINE void stage_row(global const x_t* x, Plane plane, index_t row, index_t origin, int count,
                      sum_t* to, const DepthwiseParams* p) {
  const index_t width = p->columns.x_length;
  const bool row_valid = LOCATE(rows, &row);
  const int first = row_valid ? MIN(MAX(-origin, 0), count) : 0;
  const int end = row_valid ? MIN(MAX(width - origin, first), count) : 0;
  const index_t start = plane.x + row * width * plane.x_step;
  if (ZERO_BORDER) {
    NO_UNROLL for (int j = 0; j < first; j += 8) vstore8((sum8)0, 0, to + j);
  }
  int j = first;
  if (plane.x_step == 1) {
    const index_t whole = MIN(end, p->x_count - 7 - start - origin);
    NO_UNROLL for (; j < whole; j += 8) {
      vstore8(X_VALUE(8, vload8(0, x + start + origin + j), &p->c), 0, to + j);
    }
  }
  NO_UNROLL for (; j < end; ++j) to[j] = X_VALUE(1, x[start + (origin + j) * plane.x_step], &p->c);
  if (ZERO_BORDER) {
    NO_UNROLL for (j = end; j < count; j += 8) vstore8((sum8)0, 0, to + j);
    return;
  }
  NO_UNROLL for (j = first > 0 ? 0 : end; j < count; j = j + 1 == first ? end : j + 1) {
    index_t column = origin + j;
    LOCATE(columns, &column);
    to[j] = X_VALUE(1, x[start + column * plane.x_step], &p->c);
  }
}

// Every `stride`th value. It may read up to `stride - 1` beyond the last.
INLINE sum8 load_strided(const sum_t* v, index_t stride) {
  if (stride == 1) return vload8(0, v);
  if (stride == 2) return vload16(0, v).even;
  if (stride == 3) return (sum8)(vload16(0, v).s0369, vload16(0, v).scf, vload8(2, v).s25);
  return (sum8)(v[0], v[stride], v[2 * stride], v[3 * stride], v[4 * stride], v[5 * stride],
                v[6 * stride], v[7 * stride]);
}

KERNEL depthwise_planes(BUFFERS, DepthwiseParams params, long first_group) {
  const DepthwiseParams* const p = &params;
  if (GROUP_ID >= p->items) return;
  const Place place = place_of(GROUP_ID, p);
  const Plane plane = plane_of(place.picture, place.block, p);
  const Filters1 filter = load_filters_1(bias, table, place.block, &p->c);
  const index_t y_width = p->columns.y_length;
  const index_t top = place.row * p->rows.tile, left = place.column * p->columns.tile;
  const int height = MIN(p->rows.tile, p->rows.y_length - top);
  const int width = MIN(p->columns.tile, y_width - left);

  sum_t stage[STAGE_SIZE + 16];
  const int pitch = SPAN_OF(columns, MAX(width, 8));
  const int staged_rows = SPAN_OF(rows, (height + 3) / 4 * 4);
  for (int i = 0; i < staged_rows; ++i) {
    stage_row(x, plane, ORIGIN_OF(rows, top) + i, ORIGIN_OF(columns, left), pitch,
              stage + i * pitch, p);
  }
  sum_t w[FIXED ? TAPS * TAPS : MAX_TAPS];
  UNROLL_IF_FIXED for (int t = 0; t < TAPS_OF(rows) * TAPS_OF(columns); ++t) {
    w[t] = W_VALUE(1, *WEIGHT_AT(place.block, t), filter);
  }

  // What the next item reads most likely follows what this one has read.
  const index_t next_row = MIN(ORIGIN_OF(rows, top) + staged_rows, p->rows.x_length);
  global const x_t* ahead = x + plane.x + next_row * p->columns.x_length;

  // Four rows of eight outputs at a time. The last eight overlap those before them.
  for (int r = 0; r < height; r += 4) {
    for (int next = 0; next < width; next += 8) {
      const int j = MAX(MIN(next, width - 8), 0);
      const sum_t* const corner = stage + r * STRIDE_OF(rows) * pitch + j * STRIDE_OF(columns);
      if (FIXED && !NHWC) fetch_ahead(ahead, 32 * STRIDE * STRIDE * BYTES(X));
      ahead += 32 * STRIDE * STRIDE;
      sum8 sums[4];
      UNROLL for (int k = 0; k < 4; ++k) sums[k] = (sum8)START(1, filter);
      UNROLL_IF_SMALL for (int ky = 0; ky < TAPS_OF(rows); ++ky) {
        UNROLL_IF_FIXED for (int kx = 0; kx < TAPS_OF(columns); ++kx) {
          const sum8 weight = (sum8)w[ky * TAPS_OF(columns) + kx];
          UNROLL for (int k = 0; k < 4; ++k) {
            const index_t down = k * STRIDE_OF(rows) + ky * DILATION_OF(rows);
            const sum_t* const from = corner + down * pitch + kx * DILATION_OF(columns);
            sums[k] = MULTIPLY_ADD(load_strided(from, STRIDE_OF(columns)), weight, sums[k]);
          }
        }
      }
      UNROLL for (int k = 0; k < 4; ++k) {
        if (r + k >= height) continue;
        const VEC(STORED(X), 8) out = ACTIVATE_AND_FINISH(8, sums[k], filter, &p->c);
        global x_t* const to = y + plane.y + ((top + r + k) * y_width + left + j) * plane.y_step;
        if (!NHWC) fetch_ahead(to + 4 * y_width, 1);
        // A short row may spill into rows that this item has yet to write.
        const bool room = width >= 8 || (width == y_width && (height - r - k) * width >= 8);
        if (plane.y_step == 1 && room) {
          vstore8(out, 0, to);
        } else {
          x_t lanes[8];
          vstore8(out, 0, lanes);
          NO_UNROLL for (int l = 0; l < MIN(width, 8); ++l) to[l * plane.y_step] = lanes[l];
        }
      }
    }
  }
}
