#include "kernels/copy/strided_copy.h"

#include <numeric>

#include "kernels/common/planning.h"
#include "kernels/copy/params.h"

namespace opserve {
namespace {

using CopiedAxes = std::vector<StridedCopy::Axis>;

// The box in bytes, innermost first, with neighbouring axes merged where both buffers allow it.
// The first axis is contiguous in both.
CopiedAxes AxesInBytes(const StridedCopy& copy) {
  const int size = SizeOf(copy.dtype);
  CopiedAxes axes{{size, 1, 1}};
  for (auto given = copy.axes.rbegin(); given != copy.axes.rend(); ++given) {
    if (given->length == 1) continue;
    const StridedCopy::Axis axis{given->length, given->from_stride * size, given->to_stride * size};
    StridedCopy::Axis& inner = axes.back();
    if (axis.from_stride == inner.from_stride * inner.length &&
        axis.to_stride == inner.to_stride * inner.length) {
      inner.length *= axis.length;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

// One more than the highest index of an element in either buffer.
int64_t ReachOf(const StridedCopy& copy) {
  int64_t from = copy.from_offset;
  int64_t to = copy.to_offset;
  for (const StridedCopy::Axis& axis : copy.axes) {
    from += (axis.length - 1) * std::max<int64_t>(axis.from_stride, 0);
    to += (axis.length - 1) * std::max<int64_t>(axis.to_stride, 0);
  }
  return std::max(from, to) + 1;
}

// Each item copies a tile of the three innermost axes.
void ShareCopyOnCpu(CopiedAxes axes, CopyParams& params) {
  constexpr int64_t kTileBytes = 16 << 10;
  constexpr int64_t kShortLoop = 8;
  while (axes.size() < COPY_LOOPS) axes.push_back({1, 0, 0});
  int64_t room = kTileBytes;
  for (const auto& [length, from_stride, to_stride] : axes) {
    const bool looped = params.rank < COPY_LOOPS;
    const int64_t tile = looped ? std::min(length, room) : 1;
    room /= tile;
    if (looped) params.loops[params.rank] = {length, tile, from_stride, to_stride};
    params.axes[params.rank++] = {DivisorOf(CeilDiv(length, tile)), from_stride * tile,
                                  to_stride * tile};
  }
  // A few channels make a poor inner loop. The tile stays in the cache, so the order is free.
  if (params.loops[1].spacing < std::min(kShortLoop, params.loops[2].spacing)) {
    std::swap(params.loops[1], params.loops[2]);
    std::swap(params.axes[1], params.axes[2]);
  }
}

// Each item moves a few of the widest units that stay aligned. It steps along an outer axis, so
// that it finds its place once, and its neighbours touch neighbouring memory however short a row.
void ShareCopyOnGpu(CopiedAxes axes, CopyParams& params) {
  int64_t unit = WIDEST_UNIT;
  for (const int64_t bytes : {axes[0].length, params.from_offset, params.to_offset})
    unit = std::gcd(unit, bytes);
  for (const StridedCopy::Axis& axis : std::span(axes).subspan(1))
    unit = std::gcd(unit, std::gcd(axis.from_stride, axis.to_stride));
  params.unit = unit;
  params.from_offset /= unit;
  params.to_offset /= unit;
  axes[0].length /= unit;
  for (StridedCopy::Axis& axis : std::span(axes).subspan(1)) {
    axis.from_stride /= unit;
    axis.to_stride /= unit;
  }
  if (axes.size() > 1 && axes[0].length == 1) axes.erase(axes.begin());

  // The outermost of the axes that give an item the most moves.
  int64_t most = 0;
  for (const auto& [length, from_stride, to_stride] : axes) {
    if (const int64_t moves = std::min<int64_t>(length, COPY_MOVES); moves >= most) {
      most = moves;
      params.looped_axis = params.rank;
    }
    params.axes[params.rank++] = {DivisorOf(length), from_stride, to_stride};
  }
  const auto& [length, from_stride, to_stride] = axes[params.looped_axis];
  const int64_t spacing = CeilDiv(length, COPY_MOVES);
  params.axes[params.looped_axis].items = DivisorOf(spacing);
  params.loops[0] = {length, spacing, from_stride * spacing, to_stride * spacing};
}

}  // namespace

Launch PlanStridedCopy(const StridedCopy& copy, const DeviceTraits& device) {
  CopyParams params{};
  params.unit = 1;
  params.from_offset = copy.from_offset * SizeOf(copy.dtype);
  params.to_offset = copy.to_offset * SizeOf(copy.dtype);
  (IsCpu(device) ? ShareCopyOnCpu : ShareCopyOnGpu)(AxesInBytes(copy), params);
  params.items = 1;
  for (const CopyAxis& axis : std::span(params.axes, params.rank)) params.items *= axis.items.value;

  const ProgramBuilder program(IsCpu(device) ? "copy/copy_cpu.cl" : "copy/copy_gpu.cl", device,
                               GroupSize(device, 256), ReachOf(copy));
  return program.Call("strided_copy", {copy.from, copy.to}, params, params.items);
}

}  // namespace opserve
