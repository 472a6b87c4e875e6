// What the fuzzers of model files share.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>

#include "import/onnx/fusions/fusions.h"
#include "import/onnx/refusal.h"
#include "import/onnx/walk.h"
#include "tests/fuzz/check.h"
#include "tests/fuzz/planning.h"

namespace opserve::fuzz {

// `read` takes a file with these bytes and a source of random numbers, and gives its program or
// throws a refusal. That is then lowered and planned.
template <class Read>
void CheckModelFile(std::span<const uint8_t> input, const Read& read) {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / absl::StrCat("opserve-fuzz-", getpid());
  std::ofstream(path) << TextOf(input);
  std::mt19937_64 random(std::hash<std::string>()(std::string(TextOf(input))));
  std::vector<TensorSpec> inputs;
  const auto program = onnx::Attempt([&] {
    auto found = std::make_shared<onnx::Program>(read(path, random));
    if (random() % 4 > 0) onnx::Fuse(*found);
    for (const onnx::ValueMessage& port : found->inputs) {
      TensorSpec spec{onnx::TypeOf(port.type).value_or(DType::kF32), port.shape.value_or(Shape()),
                      port.quantization};
      std::ranges::replace(spec.shape, -1, 4);
      inputs.push_back(onnx::ValueOrRefuse(CheckSpec("an input", spec)));
    }
    return found;
  });
  std::filesystem::remove(path);
  if (!program.ok()) return;
  std::vector<size_t> outputs((*program)->outputs.size());
  std::iota(outputs.begin(), outputs.end(), 0);
  CheckPlanning(
      [&](GraphBuilder::SizeCheck check) {
        return onnx::LowerProgram(*program, inputs, outputs, std::move(check));
      },
      static_cast<int>(random() % 128));
}

}  // namespace opserve::fuzz
