// An ONNX file, ready to become a graph for any lengths of its inputs.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "formats/port.h"
#include "graph/builder.h"
#include "graph/stage.h"

namespace opserve::onnx {

struct Program;

// Thread-safe. An error is INVALID_ARGUMENT, or UNIMPLEMENTED for what ONNX allows and opserve
// lacks.
class Model {
 public:
  // With `fuse`, what exporters spell out becomes one operator. That can change the rounding. With
  // `half`, f32 weights and intermediates are stored as f16.
  static absl::StatusOr<Model> Read(const std::filesystem::path& path, bool fuse,
                                    bool half = false);

  // For the importers of other formats. It throws a Refusal.
  Model(Program program, const std::string& description, bool fuse, bool half);

  const std::string& description() const { return description_; }
  // As the file declares them.
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }

  // The first stage. There is a description for each input. With no `outputs`, it gives them all.
  absl::StatusOr<Stage> Lower(std::span<const TensorSpec> inputs,
                              std::span<const std::string> outputs,
                              GraphBuilder::SizeCheck check_size) const;

 private:
  std::shared_ptr<const Program> program_;
  std::string description_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace opserve::onnx
