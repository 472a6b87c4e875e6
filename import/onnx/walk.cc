#include "import/onnx/walk.h"

#include <algorithm>

#include "import/onnx/half_storage.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/quantized/folding.h"
#include "import/onnx/storage.h"
#include "import/onnx/wide_squares.h"
#include "kernels/ops/views/views.h"
#include "opserve/errors.h"

namespace opserve::onnx {
namespace {

void RaiseRank(const Instruction& instruction, Value& result) {
  while (result.rank() < instruction.least_rank) result = Unsqueezed(result, 0);
}

// It can stop where the host needs a value that only a device can compute. A copy then goes on for
// each answer.
class Walk {
 public:
  Walk(std::shared_ptr<const Program> program, std::span<const TensorSpec> inputs,
       std::vector<size_t> outputs, GraphBuilder::SizeCheck check_size)
      : program_(std::move(program)),
        outputs_(std::move(outputs)),
        g_(std::move(check_size)),
        values_(program_->constants.size()),
        frames_{{&program_->main, 0}},
        half_(*program_),
        integers_(*program_) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value input = g_.Input(program_->inputs[i].name, inputs[i]);
      values_[i] = inputs[i].quantized() ? Described(input, {}) : input;
    }
  }

  Stage Run() && {
    while (frames_.size() > 1 || !frames_[0].done()) {
      if (frames_.back().done()) {
        LeaveBranch();
        continue;
      }
      const Instruction& instruction = frames_.back().current();
      g_.set_label(instruction.label);
      try {
        if (!Step(instruction)) return std::move(*this).Ask(kNoSlot);
      } catch (const NeedsContents& need) {
        return std::move(*this).Ask(instruction.inputs[need.input]);
      } catch (const Refusal& refusal) {
        throw Refusal{WithContext(instruction.label, refusal.status)};
      }
    }
    std::vector<std::pair<std::string, Value>> outputs;
    outputs.reserve(outputs_.size());
    for (const size_t i : outputs_) {
      const ValueMessage& port = program_->outputs[i];
      const Value y = ReadAsDeclared(program_->main.results[i]);
      outputs.emplace_back(port.name,
                           port.quantization.scale.empty() ? y : Described(y, port.quantization));
    }
    return g_.Finish(outputs);
  }

 private:
  struct Frame {
    const Block* block;
    size_t next;

    bool done() const { return next == block->instructions.size(); }
    const Instruction& current() const { return block->instructions[next]; }
  };

  const Value& Read(Slot slot) {
    std::optional<Value>& value = values_[slot];
    if (value) return *value;
    const std::shared_ptr<const StoredTensor>& stored = program_->constants[slot];
    const Tensor& tensor = stored->tensor;
    if (stored->file == nullptr && tensor.spec.elements() <= MostKnown(tensor.spec.dtype)) {
      return value.emplace(g_.Literal(tensor));
    }
    const auto read = [stored](std::span<std::byte> to) {
      if (stored->file != nullptr) return stored->file->Read(stored->offset, to);
      std::ranges::copy(stored->tensor.bytes.view(), to.begin());
      return absl::OkStatus();
    };
    return value.emplace(g_.Weights(tensor.spec, {absl::StrCat("#", slot), read}));
  }

  Value ReadAsDeclared(Slot slot) { return half_.Restored(g_, slot, Read(slot)); }

  // Only a model's inputs and outputs carry their quantization. Between them it is in operands.
  Value Described(const Value& x, const Quantization& quantization) {
    return g_.Run(MakeAliasOp(x.shape(), quantization), {x})[0];
  }

  // False if it must run as it is written.
  bool StepOnIntegers(const Instruction& instruction) {
    if (!program_->fused || !integers_.Concerns(instruction)) return false;
    std::vector<std::optional<Value>> inputs;
    inputs.reserve(instruction.inputs.size());
    for (const Slot slot : instruction.inputs) {
      inputs.push_back(slot == kNoSlot ? std::nullopt : std::optional(ReadAsDeclared(slot)));
    }
    std::optional<Values> results =
        integers_.Lower(g_, instruction, {instruction, std::move(inputs)});
    if (!results) return false;
    RaiseRank(instruction, results->front());
    Conclude(*results);
    return true;
  }

  // False if the result is padded to a shape that is not known yet.
  bool Step(const Instruction& instruction) {
    if (StepOnIntegers(instruction)) return true;
    std::vector<std::optional<Value>> inputs;
    inputs.reserve(instruction.inputs.size());
    for (const Slot slot : instruction.inputs) {
      inputs.push_back(slot == kNoSlot ? std::nullopt : std::optional(Read(slot)));
    }
    const bool halves = program_->half && half_.FitInputs(g_, instruction, inputs);
    const std::optional<DType> narrow =
        program_->fused ? squares_.Widen(g_, instruction, inputs) : std::nullopt;
    const Node node(instruction, std::move(inputs));
    if (!instruction.branches.empty()) {
      frames_.push_back({&instruction.branches[node.IntOf(0) != 0 ? 0 : 1], 0});
      return true;
    }
    const Operator& op = OperatorOf(instruction);
    Values results = op.lower(g_, node);
    if (op.padded) {
      unpadded_shape_ = results.back();
      results.pop_back();
    }
    RaiseRank(instruction, results[0]);
    if (narrow) {
      squares_.Keep(instruction, results[0]);
      results[0] = g_.Cast(results[0], *narrow);
    }
    if (halves) half_.KeepResults(g_, instruction, results);
    Conclude(results);
    if (!op.padded) return true;
    if (!unpadded_shape_.known()) return false;
    Unpad(unpadded_shape_);
    return true;
  }

  // Stores the results of the current instruction, and moves past it.
  void Conclude(const Values& results) {
    const std::vector<Slot>& outputs = frames_.back().current().outputs;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i] == kNoSlot) continue;
      if (i >= results.size()) Refuse("it has ", results.size(), " outputs, not ", outputs.size());
      values_[outputs[i]] = results[i];
    }
    ++frames_.back().next;
  }

  void LeaveBranch() {
    Values results;
    for (const Slot slot : frames_.back().block->results) results.push_back(ReadAsDeclared(slot));
    frames_.pop_back();
    Conclude(results);
  }

  // Of the instruction before.
  void Unpad(const Value& shape) {
    const Slot slot = frames_.back().block->instructions[frames_.back().next - 1].outputs[0];
    const std::vector<Scalar> lengths = shape.Contents();
    for (int axis = 0; axis < std::ssize(lengths) && values_[slot]; ++axis) {
      const Value& padded = Read(slot);
      const int64_t length = std::min(std::get<int64_t>(lengths[axis]), padded.length(axis));
      values_[slot] = Sliced(padded, axis, 0, length);
    }
  }

  // Ends the stage with the value of `slot`, or else with the shape that Unpad needs.
  Stage Ask(Slot slot) && {
    const Value question = slot == kNoSlot ? unpadded_shape_ : ReadAsDeclared(slot);
    half_.Forget(slot);
    std::vector<int> reads(values_.size());
    for (const Frame& frame : frames_) {
      CountReads(*frame.block, frame.next + (&frame == &frames_.back() ? 0 : 1), reads);
    }
    std::vector<Value> live;
    for (Slot other = 0; other < std::ssize(values_); ++other) {
      std::optional<Value>& value = values_[other];
      if (reads[other] == 0 || other == slot) value.reset();
      if (value) live.push_back(*value);
    }
    squares_ = {};  // Their buffers do not outlive the stage.
    integers_.EndStage();
    Stage stage = g_.Cut(question, live);
    stage.next = [paused = std::make_shared<const Walk>(std::move(*this)), slot,
                  spec = question.spec()](const Bytes& answer) {
      return Attempt([&] {
        Walk walk = *paused;
        const std::vector bytes(answer.view().begin(), answer.view().end());
        const Value known = walk.g_.Literal({spec, Bytes::Own(bytes)});
        if (slot == kNoSlot) {
          walk.Unpad(known);
        } else {
          walk.values_[slot] = known;
        }
        return std::move(walk).Run();
      });
    };
    return stage;
  }

  std::shared_ptr<const Program> program_;
  std::vector<size_t> outputs_;
  Lowering g_;
  std::vector<std::optional<Value>> values_;  // For each slot.
  std::vector<Frame> frames_;                 // The main block, and the branches that it is in.
  HalfStorage half_;
  IntegerFolding integers_;
  Value unpadded_shape_;
  WideSquares squares_;
};

}  // namespace

absl::StatusOr<Stage> LowerProgram(std::shared_ptr<const Program> program,
                                   std::span<const TensorSpec> inputs, std::vector<size_t> outputs,
                                   GraphBuilder::SizeCheck check_size) {
  return Attempt([&] {
    return Walk(std::move(program), inputs, std::move(outputs), std::move(check_size)).Run();
  });
}

}  // namespace opserve::onnx
