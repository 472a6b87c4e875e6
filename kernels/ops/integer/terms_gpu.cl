// How a GPU's integer products find the terms of their rows. The includer defines ITEM_ROWS.

#include "kernels/ops/integer/columns.cl"

#define FOR_ROWS UNROLL for (int r = 0; r < ITEM_ROWS; ++r)

// How far a term of the depth is from a window's origin.
typedef struct {
  index_t channel, y, x;
} Term;

INLINE Term term_at(index_t k, const Params* p) {
  Term term;
  term.channel = peel(&k, p->channels);
  term.x = peel(&k, p->across.taps) * (index_t)p->across.dilation;
  term.y = k * (index_t)p->down.dilation;
  return term;
}

// -1 in the border.
INLINE index_t place_of_term(Origin origin, Term term, const Params* p) {
  const index_t y = origin.y + term.y, x = origin.x + term.x;
  if (!inside(y, p->down.pixels) || !inside(x, p->across.pixels)) return -1;
  return place_of_pixel(origin.image, y, x, p) + term.channel;
}

// The four terms from k on of each row, as u8. They are 0 past the depth.
INLINE void read_words(uint* words, global const uchar* a, const Origin* origins, index_t k,
                       uint zero, const Params* p) {
  FOR_ROWS words[r] = 0;
  if (p->channels.value % 4 == 0) {
    if (k >= p->depth) return;
    const Term term = term_at(k, p);
    FOR_ROWS {
      const index_t at = place_of_term(origins[r], term, p);
      words[r] =
          at < 0 ? zero * 0x01010101 : *(global const uint*)(a + at) ^ p->a_flip * 0x01010101;
    }
    return;
  }
  NO_UNROLL for (int i = 0; i < 4 && k + i < p->depth; ++i) {
    const Term term = term_at(k + i, p);
    FOR_ROWS {
      const index_t at = place_of_term(origins[r], term, p);
      words[r] |= (at < 0 ? zero : a[at] ^ p->a_flip) << 8 * i;
    }
  }
}

// The first word of a column of b, or null past the last panel.
INLINE global const int* start_of_columns(global const int* b, Block block, index_t column,
                                          const Params* p) {
  const index_t words = (p->depth + 3) / 4;
  const index_t padded = (p->columns + INTEGER_PANEL - 1) / INTEGER_PANEL * INTEGER_PANEL;
  if (column >= padded) return 0;
  const index_t panel = block.matrix * padded + column / INTEGER_PANEL * INTEGER_PANEL;
  return b + (block.job * (index_t)p->b_job + panel * words + column % INTEGER_PANEL);
}
