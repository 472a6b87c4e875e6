// A model's nodes in an order that can run, with numbers for names and its functions inlined.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "import/onnx/messages.h"

namespace opserve::onnx {

inline constexpr int kNewestOpset = 29;

// The number of a value, which only one instruction defines.
using Slot = int;
inline constexpr Slot kNoSlot = -1;

struct Instruction;
struct Operator;

struct Block {
  std::vector<Instruction> instructions;
  std::vector<Slot> results;
};

struct Instruction {
  std::string type;
  std::string label;  // How errors name it.
  int opset = 0;
  std::vector<Slot> inputs = {};
  std::vector<Slot> outputs = {};
  std::vector<Attribute> attributes = {};
  std::vector<Block> branches = {};  // Of an If: then and else.
  // A fused instruction lacks the constants of its pattern, which can add axes by broadcasting.
  int least_rank = 0;
  // What lowers it, if it comes from another format and ONNX has no such operator.
  std::shared_ptr<const Operator> own = {};
};

struct Program {
  std::vector<ValueMessage> inputs;  // They have the first slots.
  std::vector<ValueMessage> outputs;
  Block main;
  std::vector<std::shared_ptr<const StoredTensor>> constants;  // For each slot, or null.
  bool fused = false;                                          // It need not round after each node.
  bool half = false;                                           // See half_storage.h.

  Slot NewSlot(std::shared_ptr<const StoredTensor> constant = nullptr) {
    constants.push_back(std::move(constant));
    return static_cast<Slot>(constants.size()) - 1;
  }
};

// Refuses a model that breaks ONNX's rules, and lists all in it that is unsupported.
Program ProgramOf(const ModelMessage& model);

// Adds to `reads` how often `block` reads each slot, from its instruction `first` on.
void CountReads(const Block& block, size_t first, std::vector<int>& reads);

// Removes the instructions that no output needs. Gives the reads of each slot.
std::vector<int> RemoveUnused(Program& program);

}  // namespace opserve::onnx
