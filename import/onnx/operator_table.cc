#include "import/onnx/operator_table.h"

#include "import/onnx/op_files.h"
#include "import/onnx/program.h"

namespace opserve::onnx {

#define DECLARE_OPERATORS(file) void Add##file##Operators(OperatorTable& table);
FOR_EACH_OP_FILE(DECLARE_OPERATORS)

const OperatorTable& AllOperators() {
  static const OperatorTable kTable = [] {
    OperatorTable table;
#define ADD_OPERATORS(file) Add##file##Operators(table);
    FOR_EACH_OP_FILE(ADD_OPERATORS)
    return table;
  }();
  return kTable;
}

const Operator& OperatorOf(const Instruction& instruction) {
  return instruction.own ? *instruction.own : AllOperators().at(instruction.type);
}

}  // namespace opserve::onnx
