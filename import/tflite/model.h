// A TFLite file, as a program of the ONNX importer.
#pragma once

#include "import/onnx/model.h"
#include "import/onnx/program.h"
#include "import/tflite/metadata.h"

namespace opserve::tflite {

struct File {
  onnx::Program program;
  Metadata metadata;
};

// It throws a Refusal, which lists all that is unsupported.
File ReadFile(const std::filesystem::path& path);

struct Model {
  onnx::Model model;
  Metadata metadata;
};

// As onnx::Model::Read.
absl::StatusOr<Model> ReadModel(const std::filesystem::path& path, bool fuse, bool half = false);

}  // namespace opserve::tflite
