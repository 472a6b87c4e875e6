#include "kernels/key.h"

#include "core/attribute_table.h"

namespace opserve {

void KeyWriter::Put(const std::string& text) {
  Put(static_cast<uint32_t>(text.size()));
  bytes_.append(text);
}

void KeyWriter::Put(const Scalar& value) {
  Put(value.index());
  std::visit([this](auto number) { Put(number); }, value);
}

void KeyWriter::Put(const TensorSpec& spec) {
  const Quantization& q = spec.quantization;
  Add(spec.dtype, spec.shape, q.scale, q.zero_point, q.axis);
}

void KeyWriter::Put(const Operation& operation) {
  Put(operation.index());
  ForEachAttribute(operation, [this](const char*, const auto& field, const char*) { Put(field); });
}

void KeyWriter::Put(const Step& step) { Add(step.operation, step.inputs, step.output); }

}  // namespace opserve
