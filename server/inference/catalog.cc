#include "server/inference/catalog.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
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

const char* Entry::platform() const {
  if (op != nullptr) return "opserve_operator";
  if (model->format == ModelPlace::Format::kTflite) return "tflite";
  // Triton's clients know an ONNX model by that name.
  return model->format == ModelPlace::Format::kOnnx ? "onnxruntime_onnx" : "opserve_pipeline";
}

int64_t Entry::sample_bytes() const {
  const int64_t in = SampleBytes(model->inputs), out = SampleBytes(model->outputs);
  return in > 0 && out > 0 ? std::max(in, out) : 0;
}

Catalog::Catalog(const Repository& models) : models_(models) {
  for (const OperatorInfo& info : Operators()) {
    const auto model =
        std::make_shared<Model>(Model{std::string(info.name), ModelPlace::Format::kPipeline});
    // The protocol has no lists of inputs, so a repeated operand shows its first two tensors.
    const size_t shown = info.operands.size() + (info.operands.back().repeated ? 1 : 0);
    for (size_t i = 0; i < shown; ++i) {
      model->inputs.push_back(
          UsualPort(OperandName(info.operands, i), *OperandAt(info.operands, i)));
    }
    model->outputs.push_back(UsualPort("y", info.operands.front()));
    model->statistics = std::make_shared<Statistics>(model->name, model->version);
    operators_[model->name] = {model, &info};
  }
}

absl::StatusOr<Entry> Catalog::Find(const std::string& name, const std::string& version) const {
  // A model that was deployed before this operator existed must stay reachable.
  if (models_.Has(name)) {
    ASSIGN_OR_RETURN(ModelPtr model, models_.Find(name, version));
    return Entry{std::move(model)};
  }
  const auto found = operators_.find(name);
  if (found == operators_.end()) {
    std::set<std::string> names;
    for (const Entry& entry : All()) names.insert(entry.model->name);
    return ModelNotFound(absl::StrCat("there is no model \"", Printable(name), "\"; there are ",
                                      absl::StrJoin(names, ", ")));
  }
  if (!version.empty() && version != found->second.model->version) {
    return ModelNotFound(absl::StrCat("the model ", name, " has no version \"", Printable(version),
                                      "\", only ", found->second.model->version));
  }
  return found->second;
}

std::vector<Entry> Catalog::All() const {
  std::vector<Entry> entries;
  for (ModelPtr& model : models_.Loaded()) entries.push_back({std::move(model)});
  for (const auto& [name, entry] : operators_) {
    if (!models_.Has(name)) entries.push_back(entry);
  }
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.model->name; });
  return entries;
}

}  // namespace opserve::oip
