#include "import/onnx/node_order.h"

#include <set>

#include "absl/container/flat_hash_map.h"
#include "core/printable.h"
#include "import/onnx/refusal.h"

namespace opserve::onnx {
namespace {

std::set<std::string> NamesReadBy(const NodeMessage& node) {
  std::set<std::string> names(node.inputs.begin(), node.inputs.end());
  for (const Attribute& attribute : node.attributes) {
    if (attribute.graph == nullptr) continue;
    const GraphMessage& graph = *attribute.graph;
    std::set<std::string> outer;
    for (const ValueMessage& output : graph.outputs) outer.insert(output.name);
    for (const NodeMessage& inner : graph.nodes) outer.merge(NamesReadBy(inner));
    for (const ValueMessage& input : graph.inputs) outer.erase(input.name);
    for (const auto& initializer : graph.initializers) outer.erase(initializer->name);
    for (const NodeMessage& inner : graph.nodes) {
      for (const std::string& output : inner.outputs) outer.erase(output);
    }
    names.merge(outer);
  }
  names.erase("");
  return names;
}

}  // namespace

std::string LabelOf(const NodeMessage& node) {
  const std::string& name =
      node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
  return absl::StrCat(Printable(node.type), " node \"", Printable(name), "\"");
}

std::vector<const NodeMessage*> InOrder(const std::vector<NodeMessage>& nodes) {
  absl::flat_hash_map<std::string, size_t> makers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) makers.emplace(output, i);
  }
  enum class State { kNew, kWaiting, kPlaced };
  std::vector<State> states(nodes.size(), State::kNew);
  std::vector<const NodeMessage*> order;
  std::vector<size_t> stack;
  for (size_t i = nodes.size(); i-- > 0;) stack.push_back(i);
  while (!stack.empty()) {
    const size_t i = stack.back();
    if (states[i] != State::kNew) {
      if (std::exchange(states[i], State::kPlaced) == State::kWaiting) order.push_back(&nodes[i]);
      stack.pop_back();
      continue;
    }
    states[i] = State::kWaiting;
    for (const std::string& name : NamesReadBy(nodes[i])) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) continue;
      if (states[maker->second] == State::kWaiting) {
        Refuse("the graph has a cycle through \"", Printable(name), "\" and ", LabelOf(nodes[i]));
      }
      if (states[maker->second] == State::kNew) stack.push_back(maker->second);
    }
  }
  return order;
}

}  // namespace opserve::onnx
