#include "import/onnx/messages.h"

#include <algorithm>

#include "import/onnx/fields.h"
#include "import/onnx/refusal.h"

namespace opserve::onnx {
namespace {

std::string DomainOf(std::string_view text) { return std::string(text == "ai.onnx" ? "" : text); }

void ParseOpset(std::string_view message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  for (Fields fields(message); const uint32_t number = fields.Next();) {
    if (number == 1) domain = DomainOf(fields.View());
    if (number == 2) version = fields.Int();
  }
  opsets[domain] = std::max(opsets[domain], version);
}

Shape ParseShape(std::string_view message) {
  Shape shape;
  for (Fields axes(message); const uint32_t axis = axes.Next();) {
    if (axis != 1) continue;
    int64_t& length = shape.emplace_back(-1);
    for (Fields fields(axes.View()); const uint32_t number = fields.Next();) {
      if (number == 1) length = std::max<int64_t>(fields.Int(), -1);
    }
  }
  return shape;
}

void ParseType(std::string_view message, ValueMessage& value) {
  static const std::map<uint32_t, const char*> kOtherKinds{
      {4, "sequence"}, {5, "map"}, {7, "opaque"}, {8, "sparse tensor"}, {9, "optional"}};
  for (Fields kinds(message); const uint32_t kind = kinds.Next();) {
    if (kOtherKinds.contains(kind)) value.other_kind = kOtherKinds.at(kind);
    if (kind != 1) continue;
    for (Fields fields(kinds.View()); const uint32_t number = fields.Next();) {
      if (number == 1) value.type = fields.Int();
      if (number == 2) value.shape = ParseShape(fields.View());
    }
  }
}

ValueMessage ParseValue(std::string_view message) {
  ValueMessage value;
  for (Fields fields(message); const uint32_t number = fields.Next();) {
    if (number == 1) value.name = fields.Text();
    if (number == 2) ParseType(fields.View(), value);
  }
  return value;
}

class MessageParser {
 public:
  explicit MessageParser(TensorReader tensors) : tensors_(std::move(tensors)) {}

  ModelMessage ParseModel(std::string_view message) {
    enum : uint32_t { kProducer = 2, kGraph = 7, kOpset, kFunction = 25 };
    ModelMessage model;
    for (Fields fields(message); const uint32_t number = fields.Next();) {
      if (number == kProducer) model.producer = fields.Text();
      if (number == kGraph) model.graph = ParseGraph(fields.View(), 0);
      if (number == kOpset) ParseOpset(fields.View(), model.opsets);
      if (number == kFunction) model.functions.push_back(ParseFunction(fields.View()));
    }
    return model;
  }

 private:
  FunctionMessage ParseFunction(std::string_view message) {
    enum : uint32_t {
      kName = 1,
      kInput = 4,
      kOutput,
      kNode = 7,
      kOpset = 9,
      kDomain,
      kDefault,
      kOverload = 13
    };
    FunctionMessage function;
    for (Fields fields(message); const uint32_t number = fields.Next();) {
      if (number == kName) function.name = fields.Text();
      if (number == kInput) function.inputs.push_back(fields.Text());
      if (number == kOutput) function.outputs.push_back(fields.Text());
      if (number == kNode) function.nodes.push_back(ParseNode(fields.View(), 0));
      if (number == kOpset) ParseOpset(fields.View(), function.opsets);
      if (number == kDomain) function.domain = DomainOf(fields.View());
      if (number == kDefault) function.defaults.push_back(ParseAttribute(fields.View(), 0));
      if (number == kOverload) function.overload = fields.Text();
    }
    return function;
  }

  GraphMessage ParseGraph(std::string_view message, int depth) {
    enum : uint32_t { kNode = 1, kInitializer = 5, kInput = 11, kOutput, kSparse = 15 };
    if (depth > kMostNesting) Refuse("its graphs are nested more than ", kMostNesting, " deep");
    GraphMessage graph;
    for (Fields fields(message); const uint32_t number = fields.Next();) {
      if (number == kNode) graph.nodes.push_back(ParseNode(fields.View(), depth));
      if (number == kInitializer) graph.initializers.push_back(ReadTensor(fields.View()));
      if (number == kInput) graph.inputs.push_back(ParseValue(fields.View()));
      if (number == kOutput) graph.outputs.push_back(ParseValue(fields.View()));
      if (number == kSparse) graph.has_sparse_initializers = true;
    }
    return graph;
  }

  NodeMessage ParseNode(std::string_view message, int depth) {
    enum : uint32_t { kInput = 1, kOutput, kName, kType, kAttribute, kDomain = 7, kOverload };
    NodeMessage node;
    for (Fields fields(message); const uint32_t number = fields.Next();) {
      if (number == kInput) node.inputs.push_back(fields.Text());
      if (number == kOutput) node.outputs.push_back(fields.Text());
      if (number == kName) node.name = fields.Text();
      if (number == kType) node.type = fields.Text();
      if (number == kAttribute) node.attributes.push_back(ParseAttribute(fields.View(), depth));
      if (number == kDomain) node.domain = DomainOf(fields.View());
      if (number == kOverload) node.overload = fields.Text();
    }
    return node;
  }

  Attribute ParseAttribute(std::string_view message, int depth) {
    // The field of each type has the number after that type's.
    enum : uint32_t {
      kName = 1,
      kFloat,
      kInt,
      kString,
      kTensor,
      kGraph,
      kFloats,
      kInts,
      kStrings,
      kType = 20,
      kReference
    };
    Attribute attribute;
    std::string floats;
    for (Fields fields(message); const uint32_t number = fields.Next();) {
      if (number == kName) attribute.name = fields.Text();
      if (number == kFloat || number == kFloats) floats += fields.Fixed();
      if (number == kInt || number == kInts) fields.AppendInts(attribute.ints);
      if (number == kString || number == kStrings) attribute.strings.push_back(fields.Text());
      if (number == kTensor) attribute.tensor = ReadTensor(fields.View());
      if (number == kGraph) {
        attribute.graph = std::make_shared<GraphMessage>(ParseGraph(fields.View(), depth + 1));
      }
      if (number == kType) attribute.type = fields.Int();
      if (number == kReference) attribute.reference = fields.Text();
      if (attribute.type == 0 && number >= kFloat && number <= kStrings)
        attribute.type = number - 1;
    }
    attribute.floats.resize(floats.size() / sizeof(float));
    floats.copy(reinterpret_cast<char*>(attribute.floats.data()),
                attribute.floats.size() * sizeof(float));
    // Some writers leave out a value of zero.
    if (attribute.type == Attribute::kFloat) attribute.floats.resize(1);
    if (attribute.type == Attribute::kInt) attribute.ints.resize(1);
    if (attribute.type == Attribute::kString) attribute.strings.resize(1);
    return attribute;
  }

  std::shared_ptr<const StoredTensor> ReadTensor(std::string_view message) {
    return std::make_shared<const StoredTensor>(tensors_.Read(message));
  }

  TensorReader tensors_;
};

}  // namespace

const Attribute* FindAttribute(const std::vector<Attribute>& attributes, absl::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

ModelMessage ReadModelMessage(const std::filesystem::path& path) {
  const auto file = std::make_shared<const OpenFile>(path);
  const Bytes bytes = ContentsOfModel(*file, "an ONNX file");
  const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  try {
    return MessageParser({file, contents}).ParseModel(contents);
  } catch (const protozero::end_of_buffer_exception&) {
    Refuse("the file is truncated, or is not an ONNX file: a part of it ends after its ",
           contents.size(), " bytes");
  } catch (const protozero::exception&) {
    Refuse("the file is damaged, or is not an ONNX file");
  }
}

}  // namespace opserve::onnx
