// Requests to test with: random ones in families, and small ones in sweeps. The members of each
// need the same few programs.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kernels/op.h"
#include "selftest/reference/check.h"
#include "selftest/reference/random.h"

namespace opserve::testing {

inline constexpr std::array kAllTypes{
    DType::kBool, DType::kU8,  DType::kS8,  DType::kU16,  DType::kS16, DType::kU32, DType::kS32,
    DType::kU64,  DType::kS64, DType::kF16, DType::kBF16, DType::kF32, DType::kF64};

// Data that fails its job, to take the place of one of a case's inputs.
struct FaultyInput {
  size_t input;
  Tensor tensor;
};

// A valid request.
struct Case {
  Operation operation;
  reference::Inputs inputs;
  reference::RandomValues x_values = {};      // How to draw more tensors like x.
  reference::RandomValues other_values = {};  // The same for the other data operands.
  std::vector<size_t> common = {};  // Data operands of which a batch has only one. Not all of them.
  Epilogue epilogue = {};           // If set, the last of `inputs` is its operand.
  std::optional<FaultyInput> fault = {};  // Needed if the op has a fault() and y is not empty.

  // Whether each job of a batch has its own tensor for this one of `inputs`.
  bool PerJob(size_t input) const;
  std::string ToString() const;
};

// The dice for the cases of one test.
class Draw : public reference::Random {
 public:
  // Depends only on the seed and on `name`, so filters and shards change no case.
  // `small` ones suit a simulator.
  Draw(uint64_t seed, absl::string_view name, bool small = false);

  // About how many elements the next tensor may have.
  int64_t Budget();

  // From 1 to `limit`, and mostly next to a multiple of a likely tile or vector width.
  int64_t Length(int64_t limit);

  // Lengths whose product is at most `budget`.
  Shape Lengths(int64_t rank, int64_t budget);

  // Any rank, and now and then an empty axis.
  Shape AnyShape();

  // An axis as users may write it: from the start, or from the end.
  int64_t Spell(int64_t axis, int64_t rank) { return OneIn(3) ? axis - rank : axis; }

  // Often a power of two, which makes ties.
  float Scale();
  int64_t ZeroPoint(DType type);
  Quantization PerTensor(DType type) { return {{Scale()}, {ZeroPoint(type)}}; }
  Quantization PerAxis(const TensorSpec& spec, int64_t axis);

  Tensor Values(TensorSpec spec, const reference::RandomValues& values = {}) {
    return reference::RandomTensor(std::move(spec), Bits(), values);
  }

  Case Unary(Operation operation, TensorSpec x, const reference::RandomValues& values) {
    return {std::move(operation), {Values(std::move(x), values)}, values};
  }

 private:
  bool small_;
};

struct Family {
  std::string name;
  // Whether it is in the subset that has every type, window and mode, but not every combination.
  bool covering;
  std::function<Case(Draw&)> draw;
  bool large = false;  // Its cases are too slow to run many, or any on a simulator.
};

// Small whole numbers, of which no sum rounds.
inline constexpr reference::RandomValues kExact{.low = -9, .high = 9, .whole = true};

// A length just past two vectors of the widest kernel, for elements of four bytes and of one.
inline constexpr int64_t kPastTwoVectors = 17;
inline constexpr int64_t kPastTwoByteVectors = 33;

// A case for every combination of some lengths, each from 1 up to its entry of `most`.
struct Sweep {
  std::string name;
  Shape most;
  std::function<Case(Draw&, const Shape& lengths)> make;
  bool covering = true;  // As in a family.

  int64_t size() const { return TensorSpec{DType::kU8, most}.elements(); }
  Shape LengthsOf(int64_t index) const;
};

// A request that can never work, and words that its error must hold.
struct Refusal {
  const char* attributes;  // Like "before=1,1 mode=edge".
  Operands operands;
  const char* words;
};

// Each folder kernels/ops/two_words defines `void AddTwoWordsCases(CaseTable&)` in its cases.cc,
// and the build calls them all. A name starts with that of its operator or folder.
struct CaseTable {
  std::vector<Family> families;
  std::vector<Sweep> sweeps;
  std::multimap<std::string, std::vector<Refusal>> refusals;  // By the operator's name.
};

const CaseTable& AllCases();

}  // namespace opserve::testing
