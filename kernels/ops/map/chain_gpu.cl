// A chain on a GPU: see chain.h. An item takes a few blocks, each of neighbouring elements.

#define FOR_BLOCKS(k) UNROLL for (int k = 0; k < MAP_CHAIN_BLOCKS; ++k)

INLINE float4 read_block(const ExpressionParams* p, ExpressionTensor x, global const uchar* from,
                         index_t index) {
  index_t along;
  const index_t place = place_of(p, x, index, &along);
  global const ushort* const halves = (global const ushort*)from + place;
  global const float* const singles = (global const float*)from + place;
  if (p->axes[x.first_axis].stride == 0) {
    return x.size == 4 ? *singles : x.size == 2 ? DECODE(f16, 1, *halves) : from[place];
  }
  if (x.size == 4) return LOAD_ALIGNED(float, 4, singles);
  if (x.size == 2) return DECODE(f16, 4, LOAD_ALIGNED(ushort, 4, halves));
  return convert_float4(LOAD_ALIGNED(uchar, 4, from + place));
}

INLINE void take_argument(Block* to, uint source, float4 operands[][MAP_CHAIN_BLOCKS],
                          const Block* previous, const ExpressionParams* p) {
#define TAKE(number, value)               \
  case number:                            \
    FOR_BLOCKS(k) to[k].lanes[0] = value; \
    break;
  switch (source) {
    TAKE(0, operands[0][k])
    TAKE(1, operands[1][k])
    TAKE(2, operands[2][k])
    TAKE(3, operands[3][k])
    TAKE(MAP_PREVIOUS, previous[k].lanes[0])
    default:
      FOR_BLOCKS(k) to[k].lanes[0] = as_float((uint)p->numbers[source - MAP_FIRST_NUMBER]);
  }
}

KERNEL chain(global const uchar* x0, global const uchar* x1, global const uchar* x2,
             global const uchar* x3, global uchar* y, ExpressionParams p, long first_group) {
  const index_t first = (GROUP_ID * (GROUP_SIZE * MAP_CHAIN_BLOCKS) + LOCAL_ID) * BLOCK;
  if (first >= (index_t)p.elements) return;
    // A block past the end repeats the last.
#define INDEX(k) MIN(first + k * (GROUP_SIZE * BLOCK), (index_t)p.elements - BLOCK)
  float4 operands[MAP_OPERANDS][MAP_CHAIN_BLOCKS];
  UNROLL for (int i = 0; i < MAP_OPERANDS; ++i) {
    global const uchar* const from = i == 0 ? x0 : i == 1 ? x1 : i == 2 ? x2 : x3;
    FOR_BLOCKS(k) operands[i][k] = 0;
    if (p.operands[i].size == 0) continue;
    FOR_BLOCKS(k) operands[i][k] = read_block(&p, p.operands[i], from, INDEX(k));
  }

  Block v[MAP_CHAIN_BLOCKS], a[MAP_CHAIN_BLOCKS], b[MAP_CHAIN_BLOCKS], c[MAP_CHAIN_BLOCKS];
  FOR_BLOCKS(k) c[k].lanes[0] = v[k].lanes[0] = operands[0][k];
  for (int s = 0; s < (int)p.step_count; ++s) {
    const uint step = p.steps[s], code = step & 255;
    take_argument(a, step >> 8 & 255, operands, v, &p);
    take_argument(b, step >> 16 & 255, operands, v, &p);
    if (code == kClip) take_argument(c, step >> 24, operands, v, &p);
#define APPLY_LINK(name)                                               \
  case name:                                                           \
    FOR_BLOCKS(k) apply_function(name, a + k, b + k, c + k, 1, v + k); \
    break;
    switch (code) {
      FOR_EACH_LINK(APPLY_LINK)
      default:
        FOR_BLOCKS(k) v[k].lanes[0] = DECODE(f16, 4, ENCODE(f16, 4, a[k].lanes[0]));
    }
  }
  FOR_BLOCKS(k) {
    const index_t index = first + k * (GROUP_SIZE * BLOCK);
    if (index >= (index_t)p.elements) continue;
    if (p.y.size == 4) STORE_ALIGNED(float, 4, v[k].lanes[0], (global float*)y + index);
    if (p.y.size == 2)
      STORE_ALIGNED(ushort, 4, ENCODE(f16, 4, v[k].lanes[0]), (global ushort*)y + index);
  }
}
