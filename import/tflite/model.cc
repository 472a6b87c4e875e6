#include "import/tflite/model.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/text.h"
#include "import/tflite/operator_names.h"
#include "import/tflite/step.h"
#include "opserve/errors.h"

namespace opserve::tflite {
namespace {

enum ModelField { kVersion, kOperatorCodes, kSubgraphs, kSignatures = 7 };
enum SubgraphField { kGraphInputs = 1, kGraphOutputs, kOperators };

const Translators& AllTranslators() {
  static const Translators kTable = [] {
    Translators table;
    for (const auto add :
         {AddDetection, AddElementwise, AddLayers, AddMovers, AddReductions, AddSpatial}) {
      add(table);
    }
    return table;
  }();
  return kTable;
}

// The name of each of a subgraph's operators.
std::vector<std::string> OperatorNames(const Table& model, const std::vector<Table>& operators) {
  enum { kShortCode, kCustomName, kCode = 3, kCodeIndex = 0 };
  std::vector<std::string> known, names;
  for (const Table& code : model.Children(kOperatorCodes)) {
    const std::string name = BuiltinName(std::max<int64_t>(code.Code(kShortCode), code.Int(kCode)));
    known.push_back(name == "CUSTOM"
                        ? "the custom operator " + Printable(std::string(code.Bytes(kCustomName)))
                        : name);
  }
  for (const Table& op : operators) {
    const auto index = op.Number<uint32_t>(kCodeIndex);
    if (index >= known.size()) Refuse("an operator has the code ", index, ", which the file lacks");
    names.push_back(known[index]);
  }
  return names;
}

void CheckSupport(const std::vector<std::string>& operators,
                  const std::vector<TensorInfo>& tensors) {
  std::map<std::pair<std::string, std::string>, int> lacks;
  for (const std::string& name : operators) {
    if (!AllTranslators().contains(name)) ++lacks[{name, "node"}];
  }
  for (const TensorInfo& tensor : tensors) {
    if (!tensor.unsupported_type.empty()) ++lacks[{"the type " + tensor.unsupported_type, "value"}];
  }
  const auto line = [](std::string* text, const auto& lack) {
    const auto& [what, count] = lack;
    absl::StrAppend(text, what.first, " (", count, " ", what.second, count == 1 ? ")" : "s)");
  };
  if (!lacks.empty()) Unsupported("unsupported: ", absl::StrJoin(lacks, "; ", line));
}

// What callers name the inputs and outputs of one subgraph.
struct Signature {
  uint32_t subgraph = 0;
  std::map<int64_t, std::string> inputs = {}, outputs = {};  // By tensor.
};

// TensorFlow's default one, or else the first.
Signature SignatureOf(const Table& model) {
  enum { kInputNames, kOutputNames, kKey, kSubgraph = 4, kName = 0, kTensor };
  const std::vector<Table> all = model.Children(kSignatures);
  if (all.empty()) return {};
  auto chosen =
      std::ranges::find(all, "serving_default", [](const Table& t) { return t.Bytes(kKey); });
  if (chosen == all.end()) chosen = all.begin();
  const auto names = [&](int field) {
    std::map<int64_t, std::string> found;
    for (const Table& entry : chosen->Children(field)) {
      found.emplace(entry.Number<uint32_t>(kTensor), entry.Bytes(kName));
    }
    return found;
  };
  return {chosen->Number<uint32_t>(kSubgraph), names(kInputNames), names(kOutputNames)};
}

// A tensor with no name of its own is called like "output_1".
std::vector<onnx::ValueMessage> PortsOf(const Translation& translation, const Shape& indices,
                                        const std::map<int64_t, std::string>& names,
                                        const char* kind) {
  std::vector<onnx::ValueMessage> ports;
  std::set<std::string> taken{""};
  for (const int64_t index : indices) {
    const TensorInfo& tensor = translation.TensorAt(index);
    std::string name = names.contains(index) ? names.at(index) : tensor.name;
    for (size_t n = ports.size(); !IsUtf8(name) || !taken.insert(name).second; ++n) {
      name = absl::StrCat(kind, "_", n);
    }
    const bool declares = tensor.quantized() && !tensor.quantization.axis;
    ports.push_back({name, onnx::NumberOf(tensor.type), "", tensor.shape,
                     declares ? tensor.quantization : Quantization{}});
  }
  return ports;
}

void TranslateOperator(Translation& translation, const Table& table, const std::string& name,
                       size_t number) {
  const std::string label = absl::StrCat(name, " node ", number);
  try {
    Step step(translation, table, label);
    AllTranslators().at(name)(step);
  } catch (const onnx::Refusal& refusal) {
    throw onnx::Refusal{WithContext(label, refusal.status)};
  }
}

onnx::Program Translate(const Table& model, const std::shared_ptr<const onnx::OpenFile>& file,
                        std::string_view contents) {
  if (const int64_t version = model.Int(kVersion); version != 3) {
    Unsupported("unsupported: version ", version, " of the TFLite format, which is at 3");
  }
  const Signature signature = SignatureOf(model);
  const std::vector<Table> subgraphs = model.Children(kSubgraphs);
  if (signature.subgraph >= subgraphs.size()) Refuse("it has no subgraph ", signature.subgraph);
  const Table& subgraph = subgraphs[signature.subgraph];
  const std::vector<Table> operators = subgraph.Children(kOperators);
  const std::vector<std::string> names = OperatorNames(model, operators);
  Translation translation{ReadTensors(model, subgraph, file, contents), {}};
  CheckSupport(names, translation.tensors);

  onnx::Program& program = translation.program;
  const Shape inputs = subgraph.Ints(kGraphInputs), outputs = subgraph.Ints(kGraphOutputs);
  if (outputs.empty()) Refuse("it has no output");
  program.inputs = PortsOf(translation, inputs, signature.inputs, "input");
  program.outputs = PortsOf(translation, outputs, signature.outputs, "output");
  // Converters leave the shapes of some outputs empty.
  for (onnx::ValueMessage& output : program.outputs) {
    if (output.shape == Shape()) output.shape.reset();
  }
  translation.slots.assign(translation.tensors.size(), onnx::kNoSlot);
  for (const int64_t index : inputs) translation.slots[index] = translation.program.NewSlot();
  for (size_t i = 0; i < operators.size(); ++i)
    TranslateOperator(translation, operators[i], names[i], i);
  for (const int64_t index : outputs) program.main.results.push_back(translation.SlotOf(index));
  onnx::RemoveUnused(program);
  return std::move(program);
}

}  // namespace

File ReadFile(const std::filesystem::path& path) {
  const auto file = std::make_shared<const onnx::OpenFile>(path);
  const Bytes bytes = onnx::ContentsOfModel(*file, "a TFLite file");
  const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (contents.size() < 8 || contents.substr(4, 4) != "TFL3") Refuse("it is not a TFLite file");
  FlatBuffer buffer(contents, "the file");
  const Table model = buffer.Root();
  onnx::Program program = Translate(model, file, contents);
  return {std::move(program), ReadMetadata(model, path)};
}

absl::StatusOr<Model> ReadModel(const std::filesystem::path& path, bool fuse, bool half) {
  return onnx::Attempt([&] {
    File file = ReadFile(path);
    return Model{{std::move(file.program), "TFLite", fuse, half}, std::move(file.metadata)};
  });
}

}  // namespace opserve::tflite
