#include "import/onnx/program.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "core/printable.h"
#include "import/onnx/node_order.h"
#include "import/onnx/quantized/spelling_out.h"
#include "import/onnx/refusal.h"
#include "import/onnx/support.h"

namespace opserve::onnx {
namespace {

// Functions that call each other twice grow exponentially.
constexpr int64_t kMostNodes = 1 << 19;

// The names of a graph, or of one call of a function.
struct Scope {
  const Scope* outer = nullptr;  // That of the graph round a branch.
  const Opsets* opsets = nullptr;
  const std::vector<Attribute>* arguments = nullptr;
  int depth = 0;
  absl::flat_hash_map<std::string, Slot> slots = {};

  Slot Find(const std::string& name, absl::string_view reader) const {
    if (const auto found = slots.find(name); found != slots.end()) return found->second;
    if (outer != nullptr) return outer->Find(name, reader);
    Refuse(reader, " reads \"", Printable(name), "\", which nothing defines");
  }

  void Define(const std::string& name, Slot slot) {
    if (name.empty() || slots.emplace(name, slot).second) return;
    Refuse("two values are named \"", Printable(name), "\"");
  }
};

// Null for the kinds of constant that are unsupported.
std::shared_ptr<const StoredTensor> ConstantOf(const std::vector<Attribute>& attributes) {
  if (attributes.size() != 1) return nullptr;
  const Attribute& value = attributes[0];
  const auto stored = [&](const auto& list, bool single) {
    const Shape shape = single ? Shape{} : Shape{std::ssize(list)};
    return std::make_shared<const StoredTensor>(StoredTensor{.tensor = Tensor::Of(shape, list)});
  };
  if (value.type == Attribute::kFloat || value.type == Attribute::kFloats) {
    return stored(value.floats, value.type == Attribute::kFloat);
  }
  if (value.type == Attribute::kInt || value.type == Attribute::kInts) {
    return stored(value.ints, value.type == Attribute::kInt);
  }
  return value.tensor;
}

std::vector<Attribute> AttributesIn(const Scope& scope, const NodeMessage& node) {
  std::vector<Attribute> attributes;
  for (const Attribute& attribute : node.attributes) {
    const bool refers = !attribute.reference.empty() && scope.arguments != nullptr;
    const Attribute* value =
        refers ? FindAttribute(*scope.arguments, attribute.reference) : &attribute;
    if (value != nullptr) attributes.emplace_back(*value).name = attribute.name;
  }
  return attributes;
}

class Flattener {
 public:
  explicit Flattener(const ModelMessage& model) {
    for (const FunctionMessage& function : model.functions) {
      functions_.emplace(std::tuple(function.domain, function.name, function.overload), &function);
    }
    Scope scope{.opsets = &model.opsets};
    absl::flat_hash_map<std::string, bool> has_default;
    for (const auto& initializer : model.graph.initializers) has_default[initializer->name] = true;
    for (const ValueMessage& input : model.graph.inputs) {
      if (has_default[input.name]) continue;
      program_.inputs.push_back(input);
      scope.Define(input.name, program_.NewSlot());
    }
    program_.outputs = model.graph.outputs;
    program_.main = BlockOf(model.graph, scope);
  }

  Program Take() && { return std::move(program_); }

 private:
  Block BlockOf(const GraphMessage& graph, Scope& scope) {
    if (graph.has_sparse_initializers) Unsupported("unsupported: sparse initializers");
    for (const auto& initializer : graph.initializers) {
      if (!scope.slots.contains(initializer->name)) {
        scope.Define(initializer->name, program_.NewSlot(initializer));
      }
    }
    Block block;
    AddNodes(graph.nodes, scope, block);
    for (const ValueMessage& output : graph.outputs) {
      block.results.push_back(scope.Find(output.name, "an output"));
    }
    return block;
  }

  void AddNodes(const std::vector<NodeMessage>& nodes, Scope& scope, Block& block) {
    if (scope.depth > kMostNesting) {
      Refuse("its functions and graphs are nested more than ", kMostNesting, " deep");
    }
    for (const NodeMessage* node : InOrder(nodes)) {
      if (++nodes_ > kMostNodes) Refuse("it has more than ", kMostNodes, " nodes");
      const std::vector<Slot> outputs = AddNode(*node, scope, block);
      for (size_t i = 0; i < outputs.size(); ++i) scope.Define(node->outputs[i], outputs[i]);
    }
  }

  // Gives the slot of each output.
  std::vector<Slot> AddNode(const NodeMessage& node, const Scope& scope, Block& block) {
    if (node.type.empty()) Refuse("a node names no operator");
    Instruction instruction{.type = node.domain.empty() ? node.type : node.domain + "." + node.type,
                            .label = LabelOf(node),
                            .attributes = AttributesIn(scope, node)};
    for (const std::string& name : node.inputs) {
      instruction.inputs.push_back(name.empty() ? kNoSlot : scope.Find(name, instruction.label));
    }
    const auto function = functions_.find({node.domain, node.type, node.overload});
    if (function != functions_.end()) {
      return Inline(*function->second, std::move(instruction), node.outputs.size(), scope, block);
    }
    if (const auto version = scope.opsets->find(node.domain); version != scope.opsets->end()) {
      instruction.opset = static_cast<int>(std::clamp<int64_t>(version->second, 0, INT32_MAX));
    }
    if (instruction.type == "Constant" && node.outputs.size() == 1) {
      if (auto constant = ConstantOf(instruction.attributes))
        return {program_.NewSlot(std::move(constant))};
    }
    if (instruction.type == "Identity" && node.outputs.size() == 1 && node.inputs.size() == 1 &&
        instruction.inputs[0] != kNoSlot) {
      return instruction.inputs;
    }
    if (instruction.type == "If") AddBranches(instruction, node.outputs.size(), scope);
    for (const std::string& name : node.outputs) {
      instruction.outputs.push_back(name.empty() ? kNoSlot : program_.NewSlot());
    }
    return block.instructions.emplace_back(std::move(instruction)).outputs;
  }

  void AddBranches(Instruction& choice, size_t outputs, const Scope& scope) {
    for (const char* name : {"then_branch", "else_branch"}) {
      const Attribute* branch = FindAttribute(choice.attributes, name);
      if (branch == nullptr || branch->graph == nullptr ||
          branch->graph->outputs.size() != outputs) {
        Refuse(choice.label, ": it needs a ", name, " with ", outputs, " outputs");
      }
      Scope inner{&scope, scope.opsets, scope.arguments, scope.depth + 1};
      choice.branches.push_back(BlockOf(*branch->graph, inner));
    }
    choice.attributes.clear();
  }

  std::vector<Slot> Inline(const FunctionMessage& function, Instruction call, size_t outputs,
                           const Scope& caller, Block& block) {
    if (call.inputs.size() > function.inputs.size() || outputs > function.outputs.size()) {
      Refuse(call.label, ": it has more inputs or outputs than its function");
    }
    call.attributes.insert(call.attributes.end(), function.defaults.begin(),
                           function.defaults.end());
    call.inputs.resize(function.inputs.size(), kNoSlot);
    Opsets opsets = function.opsets;
    opsets.insert(caller.opsets->begin(), caller.opsets->end());
    Scope scope{nullptr, &opsets, &call.attributes, caller.depth + 1};
    for (size_t i = 0; i < call.inputs.size(); ++i)
      scope.Define(function.inputs[i], call.inputs[i]);
    AddNodes(function.nodes, scope, block);
    std::vector<Slot> results(outputs);
    for (size_t i = 0; i < outputs; ++i) results[i] = scope.Find(function.outputs[i], call.label);
    return results;
  }

  std::map<std::tuple<std::string, std::string, std::string>, const FunctionMessage*> functions_;
  Program program_;
  int64_t nodes_ = 0;
};

void AddReads(const std::vector<Slot>& slots, std::vector<int>& reads) {
  for (const Slot slot : slots) {
    if (slot != kNoSlot) ++reads[slot];
  }
}

void RemoveUnusedFrom(Block& block, std::vector<int>& reads) {
  AddReads(block.results, reads);
  const auto read = [&](Slot slot) { return slot != kNoSlot && reads[slot] > 0; };
  std::vector<Instruction> kept;
  for (Instruction& instruction : block.instructions | std::views::reverse) {
    if (std::ranges::none_of(instruction.outputs, read)) continue;
    for (Block& branch : instruction.branches) RemoveUnusedFrom(branch, reads);
    AddReads(kept.emplace_back(std::move(instruction)).inputs, reads);
  }
  std::ranges::reverse(kept);
  block.instructions = std::move(kept);
}

}  // namespace

Program ProgramOf(const ModelMessage& model) {
  if (model.graph.outputs.empty()) Refuse("it has no graph with an output; is it an ONNX file?");
  if (model.opsets.empty()) Refuse("it names no opset; is the file truncated?");
  Program program = Flattener(model).Take();
  SpellOutQuantized(program);
  CheckSupport(program, RemoveUnused(program));
  return program;
}

void CountReads(const Block& block, size_t first, std::vector<int>& reads) {
  for (size_t i = first; i < block.instructions.size(); ++i) {
    AddReads(block.instructions[i].inputs, reads);
    for (const Block& branch : block.instructions[i].branches) CountReads(branch, 0, reads);
  }
  AddReads(block.results, reads);
}

std::vector<int> RemoveUnused(Program& program) {
  std::vector<int> reads(program.constants.size());
  RemoveUnusedFrom(program.main, reads);
  return reads;
}

}  // namespace opserve::onnx
