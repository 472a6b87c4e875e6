#include "import/onnx/model.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "core/text.h"
#include "import/onnx/fusions/fusions.h"
#include "import/onnx/refusal.h"
#include "import/onnx/walk.h"

namespace opserve::onnx {
namespace {

Port PortOf(const ValueMessage& value) {
  // Clients could not parse a response with such a name.
  if (value.name.empty() || !IsUtf8(value.name)) {
    Refuse("an input or output is named \"", Printable(value.name), "\", which is not UTF-8 text");
  }
  TensorSpec spec{TypeOf(value.type).value_or(DType::kF32), value.shape.value_or(Shape{-1}),
                  value.quantization};
  TensorSpec example = spec;
  std::ranges::replace(example.shape, -1, 1);
  OkOrRefuse(CheckSpec(Printable(value.name), example).status());
  return {.name = value.name, .spec = std::move(spec), .any_rank = !value.shape};
}

}  // namespace

absl::StatusOr<Model> Model::Read(const std::filesystem::path& path, bool fuse, bool half) {
  return Attempt([&] {
    ModelMessage message = ReadModelMessage(path);
    const std::string origin =
        message.producer.empty() ? "" : ", from " + Printable(message.producer);
    Program program = ProgramOf(message);
    return Model(std::move(program), absl::StrCat("ONNX, opset ", message.opsets[""], origin), fuse,
                 half);
  });
}

Model::Model(Program program, const std::string& description, bool fuse, bool half)
    : description_(description + (half ? ", run in f16" : "")) {
  if (fuse) Fuse(program);
  program.half = half;
  for (const ValueMessage& input : program.inputs) {
    if (input.type == 0) Refuse("the input \"", Printable(input.name), "\" has no type");
    inputs_.push_back(PortOf(input));
  }
  for (const ValueMessage& output : program.outputs) outputs_.push_back(PortOf(output));
  program_ = std::make_shared<const Program>(std::move(program));
}

absl::StatusOr<Stage> Model::Lower(std::span<const TensorSpec> inputs,
                                   std::span<const std::string> outputs,
                                   GraphBuilder::SizeCheck check_size) const {
  std::vector<size_t> places(outputs.empty() ? outputs_.size() : 0);
  std::iota(places.begin(), places.end(), 0);
  for (const std::string& name : outputs) {
    const size_t place = std::ranges::find(outputs_, name, &Port::name) - outputs_.begin();
    if (place == outputs_.size()) {
      const auto add = [](std::string* text, const Port& port) { text->append(port.name); };
      return Invalid("the model has no output \"", Printable(name), "\"; it gives ",
                     absl::StrJoin(outputs_, ", ", add));
    }
    if (std::ranges::count(places, place) > 0) {
      return Invalid("the output \"", Printable(name), "\" is asked for twice");
    }
    places.push_back(place);
  }
  return LowerProgram(program_, inputs, std::move(places), std::move(check_size));
}

}  // namespace opserve::onnx
