#include "kernels/common/planning.h"

#include <bit>

#include "absl/strings/str_cat.h"

namespace opserve {

int64_t Product(const Shape& shape, int first, int end) {
  int64_t product = 1;
  for (int axis = first; axis < end; ++axis) product *= shape[axis];
  return product;
}

// Granlund and Montgomery, "Division by invariant integers using multiplication" (1994).
Divisor DivisorOf(int64_t value) {
  const uint64_t d = std::max<int64_t>(value, 1);
  // Every n below 2^31 gives 0 with this pair, as it must for so large a divisor.
  if (d > uint64_t{1} << 31) return {value, 0, 31};
  const auto shift = static_cast<uint32_t>(std::bit_width(d - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - d) << 32) / d + 1;
  return {static_cast<int64_t>(d), static_cast<uint32_t>(multiplier), shift};
}

int Tuned(const DeviceTraits& device, const std::string& name, int fallback) {
  const auto found = device.tuning.find(name);
  return found == device.tuning.end() ? fallback : found->second;
}

int GroupSize(const DeviceTraits& device, int wanted) {
  if (IsCpu(device)) return 1;
  return static_cast<int>(std::bit_floor<unsigned>(std::min(wanted, device.max_group_size)));
}

Lookahead LookaheadOf(const DeviceTraits& device, int64_t bytes, int64_t groups) {
  if (groups == 0 || bytes >> 40 != 0) return {};
  // About what memory delivers while it answers. From three times as far, it is evicted too soon.
  const int64_t distance = int64_t{device.compute_units} * (12 << 10);
  const int64_t share = CeilDiv(bytes << LOOKAHEAD_FRACTION_BITS, groups);
  if (share >> LOOKAHEAD_FRACTION_BITS > 128 << 10) return {};  // Such groups skip most of x.
  return {share, distance, bytes / 16 * 16};
}

BufferRef AddScratch(LaunchPlan& plan, int64_t bytes) {
  plan.scratch_bytes.push_back(bytes);
  return {BufferRef::Kind::kScratch, static_cast<int>(plan.scratch_bytes.size()) - 1};
}

ProgramBuilder::ProgramBuilder(std::string source, const DeviceTraits& device, int group_size,
                               int64_t largest)
    : spec_{std::move(source), device.exact_divide ? "-cl-fp32-correctly-rounded-divide-sqrt" : ""},
      group_size_(group_size),
      nvidia_(device.nvidia > 0) {
  Define("CPU", IsCpu(device));
  Define("GROUP_SIZE", group_size);
  Define("WIDE", IsCpu(device) || largest > device.max_narrow_elements);
  Define("EXACT_DIVIDE", device.exact_divide);
  Define("FAST_FMA", device.fast_fma);
  Define("SUBNORMALS", device.subnormals);
  Define("NVIDIA", device.nvidia);
}

ProgramBuilder& ProgramBuilder::Define(absl::string_view name, int64_t value) {
  absl::StrAppend(&spec_.options, " -D", name, "=", value);
  return *this;
}

ProgramBuilder& ProgramBuilder::DefineLanes(const DeviceTraits& device, DType type) {
  return Define("LANES", CpuLanes(device, type)).Define("X86", device.dot_products.x86);
}

ProgramBuilder& ProgramBuilder::LimitRegisters(int count) {
  if (nvidia_) absl::StrAppend(&spec_.options, " -DFEW_REGISTERS -cl-nv-maxrregcount=", count);
  return *this;
}

ProgramBuilder& ProgramBuilder::DefineType(absl::string_view name, DType type) {
  absl::StrAppend(&spec_.options, " -D", name, "=", Name(type) == "bool" ? "b8" : Name(type));
  return *this;
}

DType BitsType(DType type) {
  constexpr std::array kTypes{DType::kU8, DType::kU16, DType::kU32, DType::kU64};
  return kTypes[std::countr_zero<unsigned>(SizeOf(type))];
}

}  // namespace opserve
