// The inputs of `opserve run`, made to suit what the model declares.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/operand.h"
#include "opserve/client.h"

namespace opserve::cli {

struct ModelInput {
  Tensor tensor = {};
  std::string note = {};  // A line for the user, if anything was guessed.
  bool is_picture = false;
  Bytes encoded = {};  // In place of the tensor: a picture's file, which the server fits.
};

inline bool IsImported(const ModelInfo& model) { return !model.format.empty(); }

// From an array, a picture, or numbers with commas where no file has that name.
absl::StatusOr<ModelInput> ReadInput(const Binding& file, const ModelInfo& model,
                                     const Arguments& arguments, const Client& client);

// Seeded floats, or ones, which serve as indices and as masks. Open lengths are those of a `given`
// shape that fits the input, or else common ones.
absl::StatusOr<ModelInput> MakeUpInput(const ModelInfo::Port& input,
                                       const std::vector<Shape>& given);

}  // namespace opserve::cli
