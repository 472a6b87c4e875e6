// ONNX files, from their bytes to the plans of their stages.

#include <unistd.h>

#include <array>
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
namespace {

// A changed byte rarely makes a long number, since the lengths before it would have to change too.
void MakeExtreme(onnx::GraphMessage& graph, std::mt19937_64& random) {
  constexpr std::array<int64_t, 14> kNumbers{
      0,         1,        2, 3, 7, -1, -2, -9, 1 << 16, (1 << 29) - 1, INT32_MAX, int64_t{1} << 40,
      INT64_MAX, INT64_MIN};
  std::vector<int64_t*> numbers;
  for (onnx::ValueMessage& input : graph.inputs) {
    if (!input.shape) continue;
    for (int64_t& length : *input.shape) numbers.push_back(&length);
  }
  for (onnx::NodeMessage& node : graph.nodes) {
    for (onnx::Attribute& attribute : node.attributes) {
      for (int64_t& number : attribute.ints) numbers.push_back(&number);
    }
  }
  for (uint64_t count = random() % 3; count > 0 && !numbers.empty(); --count) {
    *numbers[random() % numbers.size()] = kNumbers[random() % kNumbers.size()];
  }
}

}  // namespace

void TestOne(std::span<const uint8_t> input) {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / absl::StrCat("opserve-fuzz-", getpid(), ".onnx");
  std::ofstream(path) << TextOf(input);
  std::mt19937_64 random(std::hash<std::string>()(std::string(TextOf(input))));
  std::vector<TensorSpec> inputs;
  const auto program = onnx::Attempt([&] {
    onnx::ModelMessage model = onnx::ReadModelMessage(path);
    MakeExtreme(model.graph, random);
    auto read = std::make_shared<onnx::Program>(onnx::ProgramOf(model));
    if (random() % 4 > 0) onnx::Fuse(*read);
    for (const onnx::ValueMessage& port : read->inputs) {
      TensorSpec spec{onnx::TypeOf(port.type).value_or(DType::kF32), port.shape.value_or(Shape())};
      std::ranges::replace(spec.shape, -1, 4);
      inputs.push_back(onnx::ValueOrRefuse(CheckSpec("an input", spec)));
    }
    return read;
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
