// A model, as the Open Inference Protocol's messages describe it.
#pragma once

#include <cstdint>
#include <string>

#include "server/inference/catalog.h"

namespace inference {
class ModelConfig;
class ModelMetadataResponse;
class ModelStatistics;
}  // namespace inference

namespace opserve::oip {

// All but its versions.
void DescribeMetadata(const Entry& entry, inference::ModelMetadataResponse& message);

// A model that takes any number of samples advertises as many as fit in `max_message_bytes`.
void DescribeConfig(const Entry& entry, int64_t max_message_bytes, inference::ModelConfig& message);

void DescribeStatistics(const Entry& entry, inference::ModelStatistics& message);

}  // namespace opserve::oip
