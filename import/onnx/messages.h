// An ONNX file as it is written, without the fields that inference does not need.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "import/onnx/stored_tensor.h"

namespace opserve::onnx {

// Of graphs in attributes, and of functions that call functions.
inline constexpr int kMostNesting = 32;

struct GraphMessage;

// A single value is a list of one.
struct Attribute {
  enum Type { kFloat = 1, kInt, kString, kTensor, kGraph, kFloats, kInts, kStrings };

  std::string name;
  int64_t type = 0;
  std::vector<int64_t> ints = {};
  std::vector<float> floats = {};
  std::vector<std::string> strings = {};
  std::shared_ptr<const StoredTensor> tensor = {};
  std::shared_ptr<const GraphMessage> graph = {};
  std::string reference = {};  // In a function: the caller's attribute that has the value.
};

const Attribute* FindAttribute(const std::vector<Attribute>& attributes, absl::string_view name);

struct NodeMessage {
  std::string name, domain, type, overload;
  std::vector<std::string> inputs, outputs;
  std::vector<Attribute> attributes;
};

struct ValueMessage {
  std::string name;
  int64_t type = 0;
  std::string other_kind;          // Like "sequence", if it is not a tensor.
  std::optional<Shape> shape;      // With -1 for a length that is open.
  Quantization quantization = {};  // Only other formats declare one.
};

struct GraphMessage {
  std::vector<NodeMessage> nodes;
  std::vector<std::shared_ptr<const StoredTensor>> initializers;
  std::vector<ValueMessage> inputs, outputs;
  bool has_sparse_initializers = false;
};

// Versions by domain. The default domain is "", here and in nodes.
using Opsets = std::map<std::string, int64_t>;

struct FunctionMessage {
  std::string domain, name, overload;
  std::vector<std::string> inputs, outputs;
  std::vector<Attribute> defaults;
  std::vector<NodeMessage> nodes;
  Opsets opsets;
};

struct ModelMessage {
  std::string producer;
  Opsets opsets;
  GraphMessage graph;
  std::vector<FunctionMessage> functions;
};

ModelMessage ReadModelMessage(const std::filesystem::path& path);

}  // namespace opserve::onnx
