// Small tools for writing launch plans.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "kernels/common/params.h"
#include "kernels/device_traits.h"
#include "kernels/launch_plan.h"
#include "opserve/tensor_spec.h"

namespace opserve {

inline constexpr BufferRef kNoBuffer{};
inline constexpr BufferRef kX{BufferRef::Kind::kOperand, 0};
inline constexpr BufferRef kY{BufferRef::Kind::kOutput};
inline constexpr BufferRef kFaults{BufferRef::Kind::kFaults};

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t RoundUp(int64_t a, int64_t step) { return CeilDiv(a, step) * step; }

// The product of the lengths of the axes from `first` up to `end`.
int64_t Product(const Shape& shape, int first, int end);

// An empty axis counts as 1, since no kernel then divides by it.
Divisor DivisorOf(int64_t value);

inline bool IsCpu(const DeviceTraits& device) { return device.shape == KernelShape::kCpu; }

// Of the vectors in which a CPU computes with this type.
inline int CpuLanes(const DeviceTraits& device, DType type) {
  return SizeOf(type) == 8 ? 8 : device.float_lanes;
}

// Whether kernels may multiply matrices of this type on the device's matrix units.
inline bool HasMatrixUnits(const DeviceTraits& device, DType type) {
  return !IsCpu(device) && device.nvidia >= 8 && device.max_group_size >= 128 &&
         (type == DType::kF16 || type == DType::kBF16 || type == DType::kU8);
}

// The tuned value of `name`, or else `fallback`.
int Tuned(const DeviceTraits& device, const std::string& name, int fallback);

// A power of two near `wanted` that the device allows, or 1 in the CPU shape.
int GroupSize(const DeviceTraits& device, int wanted);

// For a launch of `groups` that go through `bytes` of x from start to end. Prefetching pays only
// where a kernel computes between its loads. It slows one that already runs at the copy rate.
Lookahead LookaheadOf(const DeviceTraits& device, int64_t bytes, int64_t groups);

template <class T>
std::vector<std::byte> BytesOf(std::span<const T> values) {
  const std::span<const std::byte> bytes = std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

template <class T>
BufferRef AddTable(LaunchPlan& plan, const std::vector<T>& values) {
  plan.tables.push_back(BytesOf<T>(values));
  return {BufferRef::Kind::kTable, static_cast<int>(plan.tables.size()) - 1};
}

BufferRef AddScratch(LaunchPlan& plan, int64_t bytes);

// A program under construction: a source file and its macros.
class ProgramBuilder {
 public:
  // `largest` is the most elements that any index of its kernels must reach. Narrow indices have
  // room for twice as many. It may grow with the jobs only as a buffer does, or else a full batch
  // would need another program.
  ProgramBuilder(std::string source, const DeviceTraits& device, int group_size, int64_t largest);

  ProgramBuilder& Define(absl::string_view name, int64_t value);

  // Defines what common/types.cl needs to know about the element type called `name`, like "X".
  ProgramBuilder& DefineType(absl::string_view name, DType type);

  // Defines what common/pieces_cpu.cl needs to know about the device.
  ProgramBuilder& DefineLanes(const DeviceTraits& device, DType type);

  // Gives each item so many registers, where the compiler takes that. Left to itself, NVIDIA's aims
  // at few, and so starts loads late.
  ProgramBuilder& LimitRegisters(int count);

  // A launch of `kernel` over at least `items` work-items.
  template <class Params>
  Launch Call(std::string kernel, std::vector<BufferRef> buffers, const Params& params,
              int64_t items) const {
    return {spec_,
            std::move(kernel),
            std::move(buffers),
            BytesOf(std::span(&params, 1)),
            CeilDiv(items, group_size_),
            group_size_};
  }

  int group_size() const { return group_size_; }

 private:
  ProgramSpec spec_;
  int group_size_;
  bool nvidia_;
};

// The unsigned integer type of the same size, for operators that only move bits.
DType BitsType(DType type);

}  // namespace opserve
