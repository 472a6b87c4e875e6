#include "kernels/ops/order/top_k.h"

#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/planning.h"
#include "kernels/model_op.h"
#include "kernels/ops/order/params.h"

namespace opserve {
namespace {

constexpr int64_t kSortEntryBytes = 16;  // A key and an index.

class TopKOp : public ModelOp {
 public:
  TopKOp(int64_t k, bool largest) : k_(k), largest_(largest) {}

  absl::string_view name() const override { return "top_k"; }
  std::string Key() const override { return KeyOf(k_, largest_); }

  absl::StatusOr<std::vector<TensorSpec>> Infer(const Operands& operands) const override {
    TensorSpec values = *operands[0];
    values.shape.back() = k_;
    ASSIGN_OR_RETURN(const TensorSpec indices, CheckSpec("indices", {DType::kS64, values.shape}));
    return std::vector{values, indices};
  }

  Work WorkOf(const Invocation& call) const override {
    const Shape& shape = call.x().shape;
    return {SortingWork(Product(shape, 0, call.x().rank() - 1), shape.back(), k_)};
  }

  absl::StatusOr<LaunchPlan> Plan(const Invocation& call,
                                  const DeviceTraits& device) const override {
    const TensorSpec& x = call.x();
    const int64_t rows = call.jobs * Product(x.shape, 0, x.rank() - 1);
    LaunchPlan plan;
    AddSorting(plan, {x.dtype, kX, OutputAt(0), OutputAt(1), rows, x.shape.back(), k_, largest_},
               device);
    return plan;
  }

 private:
  const int64_t k_;
  const bool largest_;
};

}  // namespace

OpPtr MakeTopK(int64_t k, bool largest) { return std::make_shared<TopKOp>(k, largest); }

void AddSorting(LaunchPlan& plan, const Sorting& sorting, const DeviceTraits& device) {
  const auto& [dtype, x, values, indices, rows, length, k, largest] = sorting;
  SortParams params{};
  params.rows = rows;
  params.length = length;
  params.k = k;
  params.largest = largest ? 1 : 0;
  // The last run of a row can be nearly empty, so the runs have up to twice its slots.
  ProgramBuilder program(IsCpu(device) ? "ops/order/top_k_cpu.cl" : "ops/order/top_k_gpu.cl",
                         device, GroupSize(device, 256), 2 * rows * length);
  program.DefineType("X", dtype);
  if (IsCpu(device)) {
    params.span = CeilDiv(4096, length);
    params.items = CeilDiv(rows, params.span);
    const BufferRef heaps = AddScratch(plan, params.items * k * kSortEntryBytes);
    plan.launches.push_back(
        program.Call("top_k", {x, heaps, values, indices}, params, params.items));
    return;
  }

  const auto cut = [&params](int64_t span, int64_t slots) {
    params.span = span;
    params.runs = DivisorOf(CeilDiv(params.length, span));
    params.slots = DivisorOf(std::min({span, slots, params.length}));
    params.items = params.rows * params.runs.value * params.slots.value;
  };
  int64_t entries = 0;
  for (int64_t span = SORT_FIRST_RUN; entries == 0 || params.runs.value > 1; span *= 2) {
    cut(span, k);
    entries = std::max(entries, params.items);
  }
  BufferRef from = AddScratch(plan, entries * kSortEntryBytes);
  BufferRef to = length > SORT_FIRST_RUN ? AddScratch(plan, entries * kSortEntryBytes) : kNoBuffer;
  cut(SORT_FIRST_RUN, length);
  plan.launches.push_back(program.Call("rank_runs", {x, from}, params, params.items));
  for (cut(SORT_FIRST_RUN, k); params.runs.value > 1; cut(2 * params.span, k)) {
    plan.launches.push_back(program.Call("merge_runs", {from, to}, params, params.items));
    std::swap(from, to);
  }
  plan.launches.push_back(program.Call("pick", {x, from, values, indices}, params, params.items));
}

double SortingWork(int64_t rows, int64_t length, int64_t k) {
  // A comparison and a move that the processor cannot predict cost many multiply-adds.
  return 16 * static_cast<double>(rows * length) * std::log2(static_cast<double>(k) + 1);
}

}  // namespace opserve
