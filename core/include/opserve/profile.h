// Where the time of a call went on the device.
#pragma once

#include <string>

namespace opserve {

// One step as it runs, after fusion.
struct StepProfile {
  std::string label;   // The model's node, or the pipeline's step, that it comes from.
  std::string kernel;  // With commas, if there are several.
  std::string result;  // Like "f32 [1,56,56,64]".
  double seconds = 0;
  // The least time that the device needs for the step's arithmetic, and to move its tensors to and
  // from memory. The step's limit is the larger. Tensors in a cache can beat it.
  double arithmetic_seconds = 0;
  double memory_seconds = 0;
};

}  // namespace opserve
