// pointwise_conv with at most FEW_CHANNELS channels and filters, as in a change of colour space. A
// tile of the product would be nearly empty, so this streams through the pixels.

#include "kernels/convolution/epilogue.cl"
#include "kernels/convolution/pixels.cl"

#define FOR_CHANNELS(c) UNROLL for (int c = 0; c < FEW_CHANNELS; ++c) if (c < channels)

#if CPU
#include "kernels/common/pieces_cpu.cl"

INLINE void store_few(numberv sums, Filtersv filters, PRODUCT_BUFFERS, index_t at, index_t count,
                      index_t room, const ProductParams* p) {
  VEC(STORED(X), LANES) out = ACTIVATE_AND_FINISH(LANES, sums, filters, &p->c);
#if EPILOGUE
  out =
      PASTE(epilogue_, LANES)(out, load_within(other, at, p->pixels * p->c.filters), &p->epilogue);
#endif
  fetch_ahead(y + at + 2048 / BYTES(X), 1);
  store_within(out, y + at, count, room);
}

INLINE numberv read_few(global const x_t* x, index_t at, const ProductParams* p) {
  fetch_ahead(x + at + 2048 / BYTES(X), 1);
  return X_VALUE(LANES, load_within(x, at, p->pixels * p->channels), &p->c);
}

// An item takes FEW_RUN pixels. In nhwc a vector has all the filters of as many pixels as fit.
KERNEL pointwise_few(PRODUCT_BUFFERS, ProductParams params, long first_group) {
  const ProductParams* const p = &params;
  if (p->pixels == 0) return;
  const int channels = p->channels, filters = p->c.filters;
  const int together = NHWC ? LANES / MAX(channels, filters) : LANES;
  const index_t first = GROUP_ID * FEW_RUN, end = MIN(first + FEW_RUN, p->pixels);

  // For each filter in nchw, and for all of them at once in nhwc.
  Filtersv terms[FEW_CHANNELS];
  numberv w[FEW_CHANNELS][FEW_CHANNELS];
  choicev firsts;
  NO_UNROLL for (int i = 0; i < (NHWC ? 1 : filters) * LANES; ++i) {
    const int vector = i / LANES, lane = i % LANES, f = NHWC ? lane % filters : vector;
    const Filters1 filter = load_filters_1(bias, table, f, &p->c);
    ((bias_t*)&terms[vector].bias)[lane] = filter.bias;
    ((float*)&terms[vector].multiplier)[lane] = filter.multiplier;
    ((char*)&firsts)[lane] = MIN(lane / filters, together - 1) * channels;
    FOR_CHANNELS(c)((sum_t*)&w[vector][c])[lane] = W_VALUE(1, weights[f * channels + c], filter);
  }

  for (index_t pixel = first, count; pixel < end; pixel += count) {
    index_t picture = pixel;
    const index_t room = NHWC ? end - pixel : p->plane.value - peel(&picture, p->plane);
    count = MIN(together, MIN(room, end - pixel));
    const index_t from = pixel_start(pixel, channels, p), to = pixel_start(pixel, filters, p);
    const numberv loaded = read_few(x, from, p);
    numberv values[FEW_CHANNELS];
    FOR_CHANNELS(c) {
      values[c] = NHWC    ? with_piece(loaded, loaded, (firsts + (char)c) & (char)(LANES - 1))
                  : c > 0 ? read_few(x, from + c * STEP, p)
                          : loaded;
    }
    NO_UNROLL for (int f = 0; f < (NHWC ? 1 : filters); ++f) {
      numberv sums = START(LANES, terms[f]);
      FOR_CHANNELS(c) sums = MULTIPLY_ADD(values[c], w[f][c], sums);
      store_few(sums, terms[f], PASS_PRODUCT_BUFFERS, to + f * STEP, NHWC ? count * filters : count,
                NHWC ? room * filters : 0, p);
    }
  }
}

#else
// An item takes FEW_TURNS pixels, a group's width apart.
KERNEL pointwise_few(PRODUCT_BUFFERS, ProductParams params, long first_group) {
  const ProductParams* const p = &params;
  const int channels = p->channels, filters = p->c.filters;
  const index_t first = GROUP_ID * (FEW_TURNS * GROUP_SIZE) + LOCAL_ID, pixels = (index_t)p->pixels;
  if (first >= pixels) return;
#define FOR_TURNS UNROLL for (int t = 0; t < FEW_TURNS; ++t)
  sum_t values[FEW_TURNS][FEW_CHANNELS];
  index_t places[FEW_TURNS];
  FOR_TURNS {
    const index_t pixel = MIN(first + t * GROUP_SIZE, pixels - 1);
    global const x_t* const from = x + pixel_start(pixel, channels, p);
    FOR_CHANNELS(c) values[t][c] = X_VALUE(1, from[c * STEP], &p->c);
    places[t] = pixel_start(pixel, filters, p);
  }
  NO_UNROLL for (int f = 0; f < filters; ++f) {
    const Filters1 filter = load_filters_1(bias, table, f, &p->c);
    sum_t w[FEW_CHANNELS];
    FOR_CHANNELS(c) w[c] = W_VALUE(1, weights[f * channels + c], filter);
    FOR_TURNS {
      sum_t sum = START(1, filter);
      FOR_CHANNELS(c) sum = MULTIPLY_ADD(values[t][c], w[c], sum);
      x_t out = ACTIVATE_AND_FINISH(1, sum, filter, &p->c);
#if EPILOGUE
      out = epilogue_1(out, other[places[t] + f * STEP], &p->epilogue);
#endif
      if (first + t * GROUP_SIZE < pixels) y[places[t] + f * STEP] = out;
    }
  }
}
#endif
