#include "import/onnx/support.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "import/onnx/operator_table.h"

namespace opserve::onnx {
namespace {

struct Lacks {
  std::map<std::pair<std::string, int>, int> nodes;  // Counts, by what they need and their opset.
  std::map<std::string, int> tensors;                // Counts, by type.
};

// Empty if there is none.
std::string UnsupportedTypeIn(const Attribute& attribute) {
  if (attribute.tensor != nullptr) return attribute.tensor->unsupported_type;
  const bool names_type =
      attribute.name == "to" || attribute.name == "dtype" || attribute.name == "output_datatype" ||
      (attribute.name == "output_dtype" && attribute.ints != std::vector<int64_t>{0});
  if (!names_type || attribute.type != Attribute::kInt || TypeOf(attribute.ints[0])) return "";
  return TypeName(attribute.ints[0]);
}

// Empty if it lacks nothing.
std::string LackOf(const Instruction& instruction) {
  std::string name = Printable(instruction.type);
  if (instruction.opset < 1 || instruction.opset > kNewestOpset) return name;
  if (instruction.type == "If") return "";
  const auto found = AllOperators().find(instruction.type);
  if (found == AllOperators().end() || found->second.fused) return name;
  for (const Attribute& attribute : instruction.attributes) {
    if (std::ranges::count(found->second.attributes, attribute.name) == 0) {
      return absl::StrCat(name, " with the attribute ", Printable(attribute.name));
    }
    if (const std::string type = UnsupportedTypeIn(attribute); !type.empty()) {
      return absl::StrCat(name, " with the type ", type);
    }
  }
  return "";
}

void AddLacks(const Block& block, Lacks& lacks) {
  for (const Instruction& instruction : block.instructions) {
    if (std::string lack = LackOf(instruction); !lack.empty()) {
      ++lacks.nodes[{std::move(lack), instruction.opset}];
    }
    for (const Block& branch : instruction.branches) AddLacks(branch, lacks);
  }
  if (std::ranges::count(block.results, kNoSlot) > 0) Refuse("an output is an absent input");
}

void AddLacks(const std::vector<ValueMessage>& ports, Lacks& lacks) {
  for (const ValueMessage& port : ports) {
    if (!port.other_kind.empty()) ++lacks.tensors[port.other_kind];
    if (port.type != 0 && !TypeOf(port.type)) ++lacks.tensors[TypeName(port.type)];
  }
}

std::string Counted(int count, absl::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace

void CheckSupport(const Program& program, const std::vector<int>& reads) {
  Lacks lacks;
  AddLacks(program.main, lacks);
  AddLacks(program.inputs, lacks);
  AddLacks(program.outputs, lacks);
  for (size_t slot = 0; slot < reads.size(); ++slot) {
    const StoredTensor* constant = program.constants[slot].get();
    if (reads[slot] == 0 || constant == nullptr || constant->unsupported_type.empty()) continue;
    ++lacks.tensors[constant->unsupported_type];
  }

  std::vector<std::string> lines;
  for (const auto& [what, count] : lacks.nodes) {
    const auto& [name, opset] = what;
    const std::string newest = opset > kNewestOpset ? absl::StrCat(" is past ", kNewestOpset) : "";
    lines.push_back(
        absl::StrCat(name, " (opset ", opset, newest, ", ", Counted(count, "node"), ")"));
  }
  for (const auto& [type, count] : lacks.tensors) {
    lines.push_back(absl::StrCat("the type ", type, " (", Counted(count, "value"), ")"));
  }
  if (!lines.empty()) Unsupported("unsupported: ", absl::StrJoin(lines, "; "));
}

}  // namespace opserve::onnx
