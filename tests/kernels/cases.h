// Random requests, in families whose members need the same few programs.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "tests/kernels/settings.h"
#include "tests/reference/check.h"
#include "tests/reference/random.h"

namespace opserve::testing {

inline constexpr std::array kAllTypes{
    DType::kBool, DType::kU8,  DType::kS8,  DType::kU16,  DType::kS16, DType::kU32, DType::kS32,
    DType::kU64,  DType::kS64, DType::kF16, DType::kBF16, DType::kF32, DType::kF64};

// A valid request.
struct Case {
  Operation operation;
  reference::Inputs inputs;
  reference::RandomValues x_values = {};  // How to draw more tensors like x.

  std::string ToString() const;
};

// The dice for the cases of one test.
class Draw : public reference::Random {
 public:
  // Depends only on the seed and on `name`, so filters and shards change no case.
  Draw(const Settings& settings, absl::string_view name);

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

std::vector<Family> ConvertFamilies();
std::vector<Family> ConvolutionFamilies();
std::vector<Family> MovementFamilies();
std::vector<Family> ReduceFamilies();

}  // namespace opserve::testing
