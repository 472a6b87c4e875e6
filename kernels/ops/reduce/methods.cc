#include "kernels/ops/reduce/methods.h"

#include <bit>
#include <numeric>

#include "kernels/common/planning.h"
#include "kernels/ops/reduce/params.h"

namespace opserve {
namespace {

// Teams and splits grow until one job alone fills a large GPU, and no chain is too long.
constexpr int64_t kEnoughItems = 400'000;

ReduceMethod GpuSlabs(const ReducePass& pass, int64_t slabs, int size, int group) {
  const int64_t slab = pass.length * pass.inner;
  const int64_t fitting = SLAB_TILE_BYTES / (slab * size) / 16 * 16;
  const int64_t per_group =
      std::min(fitting, RoundUp(std::max(4096 / slab, group / pass.inner), 16));
  return {.kernel = "reduce_slabs",
          .segment = pass.length,
          .per_item = per_group,
          .items = CeilDiv(slabs, per_group) * group};
}

ReduceMethod GpuRows(const ReducePass& pass, int64_t slabs, int lanes, int group) {
  const int64_t step = pass.first ? lanes : 1;
  const int64_t loads = CeilDiv(pass.length, step);
  // Short rows get more items, so that neighbours read whole sectors. Bytes cost too much to
  // unpack.
  const int64_t each = loads <= 16 && (lanes < 16 || loads > 8) ? 4 : 8;
  const auto team = static_cast<int64_t>(
      std::min<uint64_t>(ROW_MEMBERS, std::bit_ceil<uint64_t>(CeilDiv(loads, each))));
  const bool plenty = pass.slabs * loads >= 16 * kEnoughItems;
  const int64_t chain = plenty || loads <= 32 * team ? 32 : 8;
  const int64_t segment = RoundUp(CeilDiv(pass.length, CeilDiv(loads, team * chain)), team * step);
  return {.kernel = !pass.first                ? "combine_rows"
                    : pass.length % lanes == 0 ? "reduce_row_vectors"
                                               : "reduce_rows",
          .splits = CeilDiv(pass.length, segment),
          .segment = segment,
          .team_log2 = std::countr_zero<uint64_t>(team),
          .items = CeilDiv(slabs * CeilDiv(pass.length, segment) * team, ROW_MEMBERS) * group};
}

ReduceMethod GpuColumns(const ReducePass& pass, int64_t slabs, int lanes) {
  // Several rows side by side can make whole vectors where one does not.
  const int64_t needed = lanes / std::gcd(pass.inner, lanes);
  const bool aligned = pass.length % needed == 0;
  const bool pays = aligned ? needed == 1 || pass.length >= 16 * needed
                            : lanes >= 8 && pass.length >= 32 * needed;
  const bool vectors = pass.first && lanes > 1 && pays;
  const int64_t fold = vectors ? needed : 1;
  const int64_t step = vectors ? lanes : 1;
  const int64_t rows = CeilDiv(pass.length, fold);
  const int64_t columns = pass.slabs * pass.inner * fold / step;

  int64_t team = 1;
  while (team < 16 && rows > 8 * team && (columns * team < kEnoughItems || rows > 64 * team)) {
    team *= 2;
  }
  const int64_t chain = rows <= 64 * team || columns * team >= kEnoughItems ? 64 : 32;
  const int64_t splits = fold * std::max<int64_t>(1, CeilDiv(rows, team * chain));
  return {.kernel = vectors      ? (aligned ? "reduce_column_vectors" : "reduce_shifted_columns")
                    : pass.first ? "reduce_columns"
                                 : "combine_columns",
          .splits = splits,
          .team_log2 = std::countr_zero<uint64_t>(team),
          .items = slabs * splits * pass.inner / step * team};
}

}  // namespace

ReduceMethod GpuMethod(const ReducePass& pass, int64_t slabs, int size, int lanes, int group) {
  const int64_t slab = pass.length * pass.inner;
  if (pass.length == 1) return {.kernel = "reduce_each", .items = CeilDiv(slabs * slab, lanes)};
  const bool aligned = lanes > 1 && (pass.inner == 1 ? slab : pass.inner) % lanes == 0;
  if (pass.first && !aligned && pass.length > 1 && pass.length <= 100 && slab * size <= 512) {
    return GpuSlabs(pass, slabs, size, group);
  }
  if (pass.first && !aligned && size < 4 && lanes > 1 && pass.length <= 8 &&
      pass.inner >= 32 * int64_t{lanes}) {
    return {.kernel = "reduce_planes", .items = CeilDiv(slabs * pass.inner, lanes)};
  }
  return pass.inner == 1 && pass.length > 1 ? GpuRows(pass, slabs, lanes, group)
                                            : GpuColumns(pass, slabs, lanes);
}

ReduceMethod CpuMethod(const ReducePass& pass, int64_t slabs, int lanes) {
  constexpr int64_t kItemElements = 32768;
  if (pass.first && pass.inner == 1 && pass.length > 1) {
    const int64_t segment = std::min<int64_t>(pass.length, int64_t{16} * CPU_CHAIN);
    const int64_t splits = CeilDiv(pass.length, segment);
    const int64_t per_item = RoundUp(kItemElements / segment, 16);
    return {.kernel = lanes > 1 && segment <= CPU_CHAIN ? "reduce_short_rows" : "reduce_rows",
            .splits = splits,
            .segment = segment,
            .per_item = per_item,
            .items = CeilDiv(slabs * splits, per_item)};
  }
  const int64_t chain = !pass.first ? 32 : pass.length <= CPU_CHAIN ? CPU_CHAIN : CPU_CHAIN / 2;
  const int64_t splits = std::max<int64_t>(1, CeilDiv(pass.length, chain));
  const int64_t width = splits * pass.inner;
  if (!pass.first) {
    return {"combine", splits, 0, 0, /*per_item=*/1024, CeilDiv(slabs * width, 1024)};
  }
  const int64_t per_item = CeilDiv(kItemElements, std::max(pass.length * pass.inner, width));
  return {.kernel = pass.length <= BAND_ROWS ? "reduce_short_columns" : "reduce_columns",
          .splits = splits,
          .segment = pass.length,
          .per_item = per_item,
          .items = CeilDiv(slabs, per_item) * CeilDiv(width, COLUMN_STRIP)};
}

}  // namespace opserve
