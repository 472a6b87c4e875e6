// What a TFLite file says about its input and its classes.
#pragma once

#include <filesystem>
#include <string>

#include "import/tflite/table.h"

namespace opserve::tflite {

struct Metadata {
  // Levels from 0 to 255 become (level - mean) / deviation. Both are empty if it does not say.
  std::vector<double> mean = {}, deviation = {};
  std::vector<std::string> labels = {};
};

// `model` is the root of the file at `path`.
Metadata ReadMetadata(const Table& model, const std::filesystem::path& path);

}  // namespace opserve::tflite
