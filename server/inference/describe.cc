#include "server/inference/describe.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "inference/inference.pb.h"
#include "server/inference/datatypes.h"

namespace opserve::oip {
namespace {

void Describe(const Port& port, inference::ModelMetadataResponse::TensorMetadata& message) {
  message.set_name(port.name);
  message.set_datatype(DatatypeOf(port.spec.dtype));
  message.mutable_shape()->Assign(port.spec.shape.begin(), port.spec.shape.end());
}

template <class Message>
void Describe(const Port& port, bool without_samples, Message& message) {
  inference::DataType type{};
  inference::DataType_Parse(absl::StrCat("TYPE_", DatatypeOf(port.spec.dtype)), &type);
  message.set_name(port.name);
  message.set_data_type(type);
  const Shape& shape = port.spec.shape;
  message.mutable_dims()->Assign(shape.begin() + (without_samples ? 1 : 0), shape.end());
}

inference::ModelInput::Format FormatOf(std::optional<Layout> layout) {
  using Input = inference::ModelInput;
  if (!layout) return Input::FORMAT_NONE;
  return layout == Layout::kNchw ? Input::FORMAT_NCHW : Input::FORMAT_NHWC;
}

void Describe(uint64_t count, double seconds, inference::StatisticDuration& message) {
  message.set_count(count);
  // It wraps, as a counter does: waits add up much faster than time passes.
  message.set_ns(static_cast<uint64_t>(std::fmod(seconds * 1e9, 0x1p64)));
}

}  // namespace

void DescribeMetadata(const Entry& entry, inference::ModelMetadataResponse& message) {
  message.set_name(entry.model->name);
  message.set_platform(entry.platform());
  for (const Port& port : entry.model->inputs) Describe(port, *message.add_inputs());
  for (const Port& port : entry.model->outputs) Describe(port, *message.add_outputs());
}

void DescribeConfig(const Entry& entry, int64_t max_message_bytes,
                    inference::ModelConfig& message) {
  message.set_name(entry.model->name);
  message.set_platform(entry.platform());
  message.mutable_dynamic_batching();
  const bool has_samples = entry.sample_bytes() > 0;
  if (has_samples) {
    const int64_t fit = (max_message_bytes - 1) / entry.sample_bytes();
    message.set_max_batch_size(static_cast<int32_t>(std::clamp<int64_t>(fit, 1, INT32_MAX)));
  }
  for (size_t i = 0; i < entry.model->inputs.size(); ++i) {
    inference::ModelInput& input = *message.add_input();
    Describe(entry.model->inputs[i], has_samples, input);
    input.set_format(FormatOf(entry.model->inputs[i].layout));
    input.set_optional(entry.op != nullptr &&
                       (i >= entry.op->operands.size() || !entry.op->operands[i].required));
  }
  for (const Port& port : entry.model->outputs) Describe(port, has_samples, *message.add_output());
}

void DescribeStatistics(const Entry& entry, inference::ModelStatistics& message) {
  constexpr double kRoundingError = 1e-3;
  const Statistics::Totals totals = entry.model->statistics->totals();
  message.set_name(entry.model->name);
  message.set_version(entry.model->version);
  message.set_last_inference(totals.latest.time_since_epoch() / std::chrono::milliseconds(1));
  message.set_inference_count(totals.successes);
  message.set_execution_count(static_cast<uint64_t>(totals.batches + 1 - kRoundingError));
  inference::InferStatistics& times = *message.mutable_inference_stats();
  Describe(totals.successes, totals.success_seconds, *times.mutable_success());
  uint64_t failures = 0;
  for (const auto& [code, count] : totals.failures) failures += count;
  Describe(failures, totals.failure_seconds, *times.mutable_fail());
  Describe(totals.successes, totals.queue_seconds, *times.mutable_queue());
  Describe(totals.successes, totals.decode_seconds + totals.transfer_seconds,
           *times.mutable_compute_input());
  Describe(totals.successes, totals.compute_seconds, *times.mutable_compute_infer());
  Describe(totals.successes, 0, *times.mutable_compute_output());
}

}  // namespace opserve::oip
