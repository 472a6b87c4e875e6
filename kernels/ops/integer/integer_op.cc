#include "kernels/ops/integer/integer_op.h"

namespace opserve {

std::optional<FixedPoint> FixedPointOf(double number) {
  if (!(number >= 0 && number < 0x1p30 - 1)) return std::nullopt;
  int shift = 0;
  int64_t multiplier = std::llround(std::ldexp(std::frexp(number, &shift), 31));
  if (multiplier > INT32_MAX) multiplier /= 2, ++shift;
  return shift < -31 ? FixedPoint{0, 0} : FixedPoint{static_cast<int32_t>(multiplier), shift};
}

IntegerAxis IntegerAxisOf(int64_t outputs, int64_t taps, int64_t pixels, int64_t stride,
                          int64_t dilation, int64_t before) {
  return {DivisorOf(outputs), DivisorOf(taps), pixels, stride, dilation, before};
}

std::string IntegerOp::CommonKey() const {
  const auto bytes = [](const auto& plain) { return std::as_bytes(std::span(&plain, 1)); };
  const IntegerEnding& e = ending_;
  return KeyOf(bytes(down_), bytes(across_), e.type, e.least, e.most, e.zero_point, e.own_scale,
               e.residual_scale, e.residual_zero_point, e.last_least, e.last_most);
}

ColumnOperand IntegerOp::ColumnOperandOf(const Invocation& call, size_t operand) {
  const std::optional<TensorSpec>& spec = call.operands[operand];
  return {spec && spec->elements() > 1 ? 1 : 0, JobStride(call, operand)};
}

IntegerStoreParams IntegerOp::StoreOf(const Invocation& call) const {
  const std::optional<TensorSpec>& residual = call.operands[kIntegerResidual];
  const int flip = residual && residual->dtype == DType::kS8 ? 0x80 : 0;
  return {.scale = ColumnOperandOf(call, kIntegerScale),
          .bias = ColumnOperandOf(call, kIntegerBias),
          .residual_job_stride = JobStride(call, kIntegerResidual),
          .least = ending_.least,
          .most = ending_.most,
          .own_scale = ending_.own_scale,
          .residual_scale = ending_.residual_scale,
          .last_least = ending_.last_least,
          .last_most = ending_.last_most,
          .residual_shift =
              static_cast<float>(-ending_.residual_zero_point - flip) * ending_.residual_scale,
          .residual_flip = static_cast<uint32_t>(flip),
          .has_residual = residual ? 1U : 0U,
          .zero_point = static_cast<uint32_t>(ending_.zero_point)};
}

ProgramBuilder IntegerOp::ProgramOf(std::string source, const Invocation& call,
                                    const DeviceTraits& device) const {
  int64_t largest = call.jobs * call.y().elements();
  for (size_t i = 0; i < call.operands.size(); ++i) {
    if (!call.operands[i]) continue;
    largest = std::max(largest, (call.per_job[i] ? call.jobs : 1) * call.operands[i]->elements());
  }
  for (const IntegerAxis& a : {down_, across_}) {
    // A tile may end past the row.
    largest =
        std::max(largest, (a.outputs.value + 16) * a.stride + a.taps.value * a.dilation + a.before);
  }
  ProgramBuilder program(std::move(source), device, GroupSize(device, 128), largest);
  program.DefineType("Y", SizeOf(ending_.type) == 1 ? DType::kU8 : ending_.type);
  program.Define("FIXED_POINT", call.operands[kIntegerShift].has_value());
  const DotProducts& dots = device.dot_products;
  program.Define("X86_DOTS", dots.x86).Define("AVX512_VNNI", dots.avx512_vnni);
  program.Define("AVX_VNNI", dots.avx_vnni).Define("KHR_DOTS", dots.khr);
  return program;
}

std::vector<BufferRef> IntegerOp::BuffersOf(const Invocation& call) {
  std::vector<BufferRef> buffers;
  for (int i = 0; i < std::ssize(call.operands); ++i) {
    buffers.push_back(call.operands[i] ? InputAt(i) : kNoBuffer);
  }
  buffers.push_back(kY);
  return buffers;
}

}  // namespace opserve
