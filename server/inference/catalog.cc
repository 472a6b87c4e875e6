#include "server/inference/catalog.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "opserve/errors.h"

namespace opserve::oip {
namespace {

Port UsualPort(std::string name, const OperandInfo& operand) {
  return {std::move(name), {operand.usual_dtype, Shape(operand.usual_rank, -1)}};
}

// The bytes that one sample adds to a message, or 0 unless each port is a row of fixed samples.
int64_t SampleBytes(const std::vector<Port>& ports) {
  int64_t bytes = 0;
  for (const Port& port : ports) {
    const Shape& shape = port.spec.shape;
    if (shape.size() < 2 || shape[0] != -1 || std::ranges::count(shape, -1) > 1) return 0;
    bytes += TensorSpec{port.spec.dtype, {shape.begin() + 1, shape.end()}}.bytes();
  }
  return bytes;
}

absl::Status ModelNotFound(const std::string& message) {
  return WithReason(absl::NotFoundError(message), Reason::kModelNotFound);
}

}  // namespace

Catalog::Catalog(const Models& models, BrokenModels broken) : broken_(std::move(broken)) {
  for (const OperatorInfo& info : Operators()) {
    const std::string name(info.name);
    // A model that was deployed before this operator existed must stay reachable.
    if (models.contains(name) || broken_.contains(name)) continue;
    Entry& entry = entries_[name];
    entry.op = &info;
    // The protocol has no lists of inputs, so a repeated operand shows its first two tensors.
    const size_t shown = info.operands.size() + (info.operands.back().repeated ? 1 : 0);
    for (size_t i = 0; i < shown; ++i) {
      entry.inputs.push_back(
          UsualPort(OperandName(info.operands, i), *OperandAt(info.operands, i)));
    }
    entry.outputs.push_back(UsualPort("y", info.operands.front()));
  }
  for (const auto& [name, model] : models) {
    Entry& entry = entries_[name];
    entry.inputs = model.inputs;
    entry.outputs = model.outputs;
    entry.labels = model.labels;
    entry.labelled_output = model.outputs[model.labelled_output].name;
    // Triton's clients know an ONNX model by that name.
    entry.platform =
        model.format == ModelPlace::Format::kOnnx ? "onnxruntime_onnx" : "opserve_pipeline";
    entry.version = model.version;
    const int64_t in = SampleBytes(model.inputs);
    const int64_t out = SampleBytes(model.outputs);
    if (in > 0 && out > 0) entry.sample_bytes = std::max(in, out);
  }
}

absl::StatusOr<const Entry*> Catalog::Find(const std::string& name,
                                           const std::string& version) const {
  if (broken_.contains(name)) return NotLoaded(name, broken_.at(name));
  const auto found = entries_.find(name);
  if (found == entries_.end()) {
    const auto key = [](std::string* text, const auto& entry) { text->append(entry.first); };
    return ModelNotFound(absl::StrCat("there is no model \"", Printable(name), "\"; there are ",
                                      absl::StrJoin(entries_, ", ", key)));
  }
  if (!version.empty() && version != found->second.version) {
    return ModelNotFound(absl::StrCat("the model ", name, " has no version \"", Printable(version),
                                      "\", only ", found->second.version));
  }
  return &found->second;
}

}  // namespace opserve::oip
