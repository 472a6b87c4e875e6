#include "absl/strings/str_join.h"
#include "inference/inference.pb.h"
#include "server/inference/datatypes.h"
#include "server/inference/translate.h"

namespace opserve::oip {
namespace {

using Output = inference::ModelInferResponse::InferOutputTensor;

// In the form in which a request gives one.
void EncodeQuantization(const Quantization& q, Output& output) {
  const auto exactly = [](std::string* text, float scale) {
    text->append(ToString(Scalar(double{scale})));
  };
  auto& parameters = *output.mutable_parameters();
  parameters[output.name() + "_scale"].set_string_param(absl::StrJoin(q.scale, ",", exactly));
  parameters[output.name() + "_zero_point"].set_string_param(absl::StrJoin(q.zero_point, ","));
  if (q.axis) parameters[output.name() + "_axis"].set_int64_param(*q.axis);
}

void EncodePlace(const wire::Shared& place, int64_t bytes, Output& output) {
  auto& parameters = *output.mutable_parameters();
  parameters["shared_memory_region"].set_string_param(place.region);
  parameters["shared_memory_offset"].set_int64_param(static_cast<int64_t>(place.offset));
  parameters["shared_memory_byte_size"].set_int64_param(bytes);
}

void EncodeClasses(const Tensor& scores, const Classes& classes, Output& output,
                   inference::ModelInferResponse& message, wire::Payloads& payloads) {
  const Shape shape = ClassesShape(scores.spec, classes);
  output.set_datatype(kBytesDatatype);
  output.mutable_shape()->Assign(shape.begin(), shape.end());
  message.add_raw_output_contents(payloads.Attach(Bytes::Own(Classify(scores, classes))));
}

}  // namespace

void EncodeOutputs(const JobResult& result,
                   const std::vector<std::optional<wire::Shared>>& destinations,
                   const std::vector<Classes>& classes, inference::ModelInferResponse& message,
                   wire::Payloads& payloads) {
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    const TensorSpec& spec = result.plan->graph.output_spec(i);
    Output& output = *message.add_outputs();
    output.set_name(result.plan->graph.outputs[i].name);
    if (spec.quantized()) EncodeQuantization(spec.quantization, output);
    if (i < classes.size() && classes[i].count > 0) {
      EncodeClasses({spec, result.outputs[i]}, classes[i], output, message, payloads);
      continue;
    }
    output.set_datatype(DatatypeOf(spec.dtype));
    output.mutable_shape()->Assign(spec.shape.begin(), spec.shape.end());
    if (i < destinations.size() && destinations[i]) {
      EncodePlace(*destinations[i], spec.bytes(), output);
    }
    message.add_raw_output_contents(payloads.Attach(result.outputs[i]));
  }
}

}  // namespace opserve::oip
