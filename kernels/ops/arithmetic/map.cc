#include "kernels/ops/arithmetic/map.h"

#include <array>
#include <cmath>

#include "core/status_macros.h"
#include "kernels/common/checks.h"
#include "kernels/common/planning.h"

namespace opserve {
namespace {

// The length `back` axes before the last. Broadcasting puts axes of length 1 in front.
template <class Length>
Length LengthFromEnd(const std::vector<Length>& shape, size_t back) {
  return back < shape.size() ? shape[shape.size() - 1 - back] : Length(1);
}

absl::Status CheckMapOperand(absl::string_view name, const TensorSpec& spec) {
  if (spec.dtype == DType::kBool) {
    return Invalid(name, " is bool; convert it to a number type first");
  }
  if (spec.quantized()) {
    return Invalid(name, " is quantized (", name, "_scale); convert it to a float type first");
  }
  return absl::OkStatus();
}

// Each operand merges the axes by itself, so a dense one pays nothing for the other's broadcast.
std::vector<MapAxis> MergedMapAxes(const Invocation& call, int operand) {
  std::vector<MapAxis> axes;
  int64_t stride = 1;
  const auto add = [&](int64_t length, bool moves) {
    if (length == 1) return;
    if (!axes.empty() && (axes.back().stride != 0) == moves) {
      axes.back().length = DivisorOf(axes.back().length.value * length);
    } else {
      axes.push_back({DivisorOf(length), moves ? stride : 0});
    }
    if (moves) stride *= length;
  };
  const Shape& y = call.y().shape;
  for (size_t back = 0; back < y.size(); ++back) {
    add(LengthFromEnd(y, back), LengthFromEnd(call.operands[operand]->shape, back) != 1);
  }
  add(call.jobs, call.per_job[operand]);
  return axes;
}

// Also appends the operand and its table to `buffers`.
MapOperand AddMapOperand(const Invocation& call, int operand, LaunchPlan& plan,
                         std::vector<BufferRef>& buffers) {
  std::vector<MapAxis> axes = MergedMapAxes(call, operand);
  const bool dense = axes.size() == 1 && axes[0].stride == 1;
  while (axes.size() < 3) axes.push_back({DivisorOf(1), 0});
  const std::vector<MapAxis> table(axes.begin() + 2, axes.end() - 1);
  buffers.push_back({BufferRef::Kind::kOperand, operand});
  buffers.push_back(table.empty() ? kNoBuffer : AddTable(plan, table));
  return {dense, axes[0], axes[1], std::ssize(table), axes.back().stride};
}

void SetMapRange(Activation activation, DType type, MapParams& params) {
  constexpr std::array<std::pair<float, float>, 4> kRanges{
      {{-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}}};
  std::tie(params.least, params.most) = kRanges[static_cast<size_t>(activation)];
  if (IsFloat(type)) return;
  const int64_t lowest = MinOf(type);
  const int64_t least =
      std::isinf(params.least) ? lowest : std::max(static_cast<int64_t>(params.least), lowest);
  const uint64_t most = std::isinf(params.most) ? MaxOf(type) : static_cast<uint64_t>(params.most);
  // Flipping the sign bit counts from the type's lowest number.
  params.sign = uint64_t{0} - static_cast<uint64_t>(lowest);
  params.least_bits = static_cast<uint64_t>(least) + params.sign;
  params.most_bits = most + params.sign;
}

}  // namespace

absl::StatusOr<TensorSpec> MapOutput(const TensorSpec& x, const TensorSpec& other) {
  RETURN_IF_ERROR(CheckMapOperand("x", x));
  RETURN_IF_ERROR(CheckMapOperand("other", other));
  if (other.dtype != x.dtype) {
    return Invalid("other is ", Name(other.dtype), ", but x is ", Name(x.dtype),
                   "; convert one of them to the type of the other first");
  }
  Shape y(std::max(x.rank(), other.rank()));
  for (size_t back = 0; back < y.size(); ++back) {
    const int64_t a = LengthFromEnd(x.shape, back);
    const int64_t b = LengthFromEnd(other.shape, back);
    if (a != b && a != 1 && b != 1) {
      return Invalid("x ", ToString(x.shape), " and other ", ToString(other.shape),
                     " do not broadcast: on axis -", back + 1, " their lengths are ", a, " and ", b,
                     ", which must be equal unless one is 1");
    }
    y[y.size() - 1 - back] = a == 1 ? b : a;
  }
  return CheckSpec("y", {x.dtype, std::move(y)});
}

Dims BroadcastLengths(const Dims& x, const Dims& other) {
  Dims y;
  for (size_t back = std::max(x.size(), other.size()); back-- > 0;) {
    const Dim a = LengthFromEnd(x, back);
    const Dim b = LengthFromEnd(other, back);
    if (a == b || b == Dim(1) || (a.known() && a != Dim(1))) {
      y.push_back(a);
    } else {
      // Of two unknown lengths, either may turn out to be 1.
      y.push_back(a.known() || b.known() ? b : Dim::Symbol("broadcast", {a, b}));
    }
  }
  return y;
}

absl::StatusOr<LaunchPlan> PlanMap(MapExpression expression, Activation activation,
                                   const Invocation& call, const DeviceTraits& device) {
  const DType type = call.y().dtype;
  RETURN_IF_ERROR(CheckArithmetic(type, device));

  LaunchPlan plan;
  std::vector<BufferRef> buffers;
  MapParams params{};
  params.count = call.y().elements() * call.jobs;
  params.expression = expression;
  params.a = AddMapOperand(call, 0, plan, buffers);
  params.b = AddMapOperand(call, 1, plan, buffers);
  buffers.push_back(kY);
  SetMapRange(activation, type, params);

  const bool cpu = IsCpu(device);
  const int lanes = !cpu ? 16 / SizeOf(type) : SizeOf(type) <= 2 ? 16 : 8;
  ProgramBuilder program(cpu ? "ops/arithmetic/map_cpu.cl" : "ops/arithmetic/map_gpu.cl", device,
                         GroupSize(device, 256), params.count);
  program.DefineType("X", IsFloat(type) ? type : BitsType(type)).Define("N", lanes);
  plan.launches.push_back(program.Call("map", std::move(buffers), params,
                                       CeilDiv(params.count, cpu ? MAP_CPU_SHARE : lanes)));
  return plan;
}

}  // namespace opserve
