// ONNX files, from their bytes to the plans of their stages.

#include <array>

#include "tests/fuzz/programs.h"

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
  CheckModelFile(input, [](const std::filesystem::path& path, std::mt19937_64& random) {
    onnx::ModelMessage model = onnx::ReadModelMessage(path);
    MakeExtreme(model.graph, random);
    return onnx::ProgramOf(model);
  });
}

}  // namespace opserve::fuzz
