#include <algorithm>

#include "core/status_macros.h"
#include "import/tflite/model.h"
#include "server/log.h"
#include "server/models/readers.h"
#include "server/plan/onnx_planner.h"

namespace opserve {
namespace {

// A guess at the open lengths: some axes count samples, and the others have one length.
struct LengthGuess {
  int64_t length;
  bool last_axis_only;

  std::vector<RequestInput> InputsOf(const Model& model, int64_t samples) const {
    std::vector<RequestInput> inputs;
    for (const Port& port : model.inputs) {
      Shape& shape = inputs.emplace_back(RequestInput{port.name, port.spec}).spec.shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const bool last = axis + 1 == shape.size();
        if (shape[axis] == -1)
          shape[axis] = last || (axis > 0 && !last_axis_only) ? length : samples;
      }
    }
    return inputs;
  }
};

bool OnlyFirstAxesAreOpen(const Model& model) {
  return std::ranges::all_of(model.inputs, [](const Port& port) {
    const Shape& shape = port.spec.shape;
    return !port.any_rank &&
           std::ranges::count(shape, -1) <= (shape.size() > 1 && shape[0] == -1 ? 1 : 0);
  });
}

// Operators that do nothing to one sample may need a program for two.
absl::Status FindExamples(Model& model) {
  absl::Status first_error;
  for (const int64_t length : {64, 224, 512, 16, 1, 3, 2}) {
    for (const bool last_axis_only : {false, true}) {
      for (const int64_t samples : {1, 2}) {
        std::vector<RequestInput> inputs =
            LengthGuess{length, last_axis_only}.InputsOf(model, samples);
        absl::Status planned = model.planner->PlanOf(inputs, {}).status();
        if (planned.ok()) model.examples.push_back(std::move(inputs));
        if (!HasOpenLengths(model)) return planned;
        if (absl::IsUnimplemented(planned) && model.examples.empty()) return planned;
        first_error.Update(planned);
      }
      if (!model.examples.empty()) return absl::OkStatus();
    }
    // A first axis need not count samples.
    std::vector<RequestInput> inputs = LengthGuess{length, false}.InputsOf(model, length);
    if (model.planner->PlanOf(inputs, {}).ok()) {
      model.examples.push_back(std::move(inputs));
      return absl::OkStatus();
    }
  }
  if (OnlyFirstAxesAreOpen(model)) return first_error;
  Log(LogLevel::kWarning, "the model ", model.name,
      " takes none of the lengths that were tried. Either it is broken, or its first call will "
      "wait for its kernels: ",
      first_error.message());
  return absl::OkStatus();
}

// Fills in what the file leaves out, from what the first example gives.
void CompleteOutputs(Model& model) {
  if (model.examples.empty()) return;
  const ModelPlanner::Result plan = model.planner->PlanOf(model.examples[0], {});
  if (!plan.ok() || (*plan)->next) return;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    Port& port = model.outputs[i];
    const TensorSpec& seen = (*plan)->graph.output_spec(i);
    port.spec.dtype = seen.dtype;
    if (!HasOpenLengths(model)) {
      port.spec.shape = seen.shape;
    } else if (port.any_rank) {
      port.spec.shape.assign(seen.shape.size(), -1);
    }
    port.any_rank = false;
  }
}

// The outputs of the first example's fold.
int64_t WeightBytesOf(const Model& model) {
  if (model.examples.empty()) return 0;
  const ModelPlanner::Result plan = model.planner->PlanOf(model.examples[0], {});
  int64_t bytes = 0;
  for (size_t i = 0; plan.ok() && i < (*plan)->constants->fold.outputs.size(); ++i) {
    bytes += (*plan)->constants->fold.output_spec(i).bytes();
  }
  return bytes;
}

absl::StatusOr<onnx::Model> Import(const ModelPlace& place, const ModelOptions& options,
                                   const Model& model, ModelFile& own) {
  const bool half = options.IsHalf(model.name);
  if (place.format == ModelPlace::Format::kOnnx)
    return onnx::Model::Read(place.file, options.fuse, half);
  ASSIGN_OR_RETURN(tflite::Model file, tflite::ReadModel(place.file, options.fuse, half));
  own.labels = std::move(file.metadata.labels);
  if (!file.metadata.mean.empty()) {
    // TFLite's own libraries stretch an image.
    own.image = {.source = place.file.filename(),
                 .fit = ImageRecipe::Fit::kStretch,
                 .white = 255,
                 .mean = std::move(file.metadata.mean),
                 .deviation = std::move(file.metadata.deviation)};
  }
  return std::move(file.model);
}

}  // namespace

absl::Status ReadImportedModel(const ModelPlace& place, const ModelReading& reading, Model& model,
                               ModelFile& own) {
  const ModelOptions& options = reading.options;
  ASSIGN_OR_RETURN(onnx::Model file, Import(place, options, model, own));
  model.description = file.description();
  model.inputs = file.inputs();
  for (Port& input : model.inputs) {
    const bool pixels =
        input.spec.rank() == 4 && (input.spec.shape[3] == 1 || input.spec.shape[3] == 3);
    if (place.format == ModelPlace::Format::kTflite && pixels) input.layout = Layout::kNhwc;
    if (place.layouts.contains(input.name)) input.layout = place.layouts.at(input.name);
  }
  model.outputs = file.outputs();
  model.planner =
      std::make_unique<OnnxPlanner>(model.name, std::move(file), reading.limits, options.fuse);
  RETURN_IF_ERROR(FindExamples(model));
  CompleteOutputs(model);
  // The first stage of a model with several holds only some of its weights.
  std::error_code gone;
  const auto file_bytes = static_cast<int64_t>(std::filesystem::file_size(place.file, gone));
  model.weight_bytes =
      std::max(WeightBytesOf(model), file_bytes / (options.IsHalf(model.name) ? 2 : 1));
  return absl::OkStatus();
}

}  // namespace opserve
