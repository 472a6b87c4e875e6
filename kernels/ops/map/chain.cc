#include "kernels/ops/map/chain.h"

#include <algorithm>
#include <array>

#include "kernels/ops/map/functions.h"

namespace opserve {
namespace {

bool IsLink(uint32_t code) {
#define LINK_CODE(name) static_cast<uint32_t>(Fn::name),
  constexpr std::array kLinks{FOR_EACH_LINK(LINK_CODE)};
  return std::ranges::count(kLinks, code) > 0;
}

// Whether each block is one aligned vector, or one element repeated.
bool ReadsVectors(const ExpressionParams& p, const ExpressionTensor& x) {
  const ExpressionAxis& inner = p.axes[x.first_axis];
  if (x.type != MAP_F32 && x.type != MAP_F16 && x.type != MAP_U8) return false;
  if (inner.length.value % MAP_GPU_BLOCK != 0) return false;
  const auto aligned = [](const ExpressionAxis& axis) { return axis.stride % MAP_GPU_BLOCK == 0; };
  return inner.stride == 0 || (inner.stride == 1 && x.offset % MAP_GPU_BLOCK == 0 &&
                               std::all_of(&inner + 1, p.axes + x.last_axis + 1, aligned));
}

}  // namespace

bool RewriteAsChain(ExpressionParams& params) {
  constexpr uint32_t kGone = 255;
  if (params.y.type != MAP_F32 && params.y.type != MAP_F16) return false;
  ExpressionParams chain = params;
  chain.step_count = 0;
  std::array<uint32_t, MAP_STEPS> sources{};  // Where the result of each step is.
  for (int s = 0; s < params.step_count; ++s) {
    const uint32_t step = params.steps[s], code = step & 255, first = step >> 8 & 255;
    if (code == MAP_READ || code == MAP_NUMBER) {
      if (code == MAP_READ && !ReadsVectors(params, params.operands[first])) return false;
      sources[s] = code == MAP_READ ? first : MAP_FIRST_NUMBER + s;
      continue;
    }
    const bool narrows = code == MAP_NARROW;
    if (narrows ? step >> 16 != MAP_F16 : !IsLink(code)) return false;
    uint32_t& link = chain.steps[chain.step_count++] = code;
    for (const int shift : {8, 16, 24}) {
      const uint32_t source = sources[narrows ? first : step >> shift & 255];
      if (source == kGone) return false;
      link |= source << shift;
    }
    std::ranges::replace(sources, uint32_t{MAP_PREVIOUS}, kGone);
    sources[s] = MAP_PREVIOUS;
  }
  // A chain starts from its first operand.
  const uint32_t result = sources[params.step_count - 1];
  if (result != MAP_PREVIOUS && (result != 0 || chain.step_count > 0)) return false;
  params = chain;
  return true;
}

}  // namespace opserve
