#include "selftest/reference/random.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "selftest/reference/expected.h"

namespace opserve::reference {
namespace {

constexpr int64_t kPaletteSize = 4096;

uint64_t Encode(Real value, DType type) {
  const Real rounded = RoundTo(value, type);
  if (IsFloat(type)) return *EncodeScalar(static_cast<double>(rounded), type);
  return static_cast<uint64_t>(static_cast<Wide>(rounded));
}

uint64_t Ordinary(Random& random, DType type, const RandomValues& values) {
  if (IsFloat(type)) {
    const double value = random.Uniform(values.low.value_or(-1), values.high.value_or(1));
    return Encode(values.whole ? std::rint(value) : value, type);
  }
  if (!values.low && !values.high) return random.Bits();
  const double low = std::max(values.low.value_or(-INFINITY), static_cast<double>(MinOf(type)));
  const double high = std::min(values.high.value_or(INFINITY), static_cast<double>(MaxOf(type)));
  return Encode(random.Uniform(low, high), type);
}

// A value at which some conversion changes its answer.
Real Landmark(Random& random, DType type) {
  if (IsFloat(type) && random.OneIn(4)) return random.Pick<Real>({0, 0, INFINITY, NAN});
  if (random.OneIn(4)) return random.Int(0, 600) / 2.0L;
  const int bits = 8 * SizeOf(type);
  int64_t exponent = random.OneIn(2) ? random.Int(0, bits) : random.Pick({bits - 1, bits});
  if (IsFloat(type) || random.OneIn(4)) exponent = random.Pick({7, 8, 15, 16, 31, 32, 63, 64});
  if (IsFloat(type) && random.OneIn(2)) {
    exponent = random.Pick({-1074, -150, -149, -134, -133, -126, -25, -24, -14, 0, 128, 1024});
  }
  const Real power = std::scalbn(1.0L, static_cast<int>(exponent));
  if (random.OneIn(3)) return power - random.Pick<Real>({0, 0, 0.5, 1});
  // Halfway between two neighbours in bf16, f16, f32 or f64.
  const Real half_step = std::scalbn(power, -random.Pick({8, 11, 24, 53}));
  return power + half_step * random.Pick<Real>({-0.5, 1, 3});
}

uint64_t Special(Random& random, DType type) {
  if (random.OneIn(4)) return random.Bits();
  const Real landmark = Landmark(random, type);
  const bool negative = MinOf(type) < 0 || IsFloat(type) ? random.OneIn(2) : false;
  return Encode(negative ? -landmark : landmark, type) + random.Pick({-1, 0, 0, 1});
}

template <class Word>
Bytes Fill(int64_t elements, const std::vector<uint64_t>& palette, Random& random) {
  std::vector<Word> words(elements);
  for (size_t i = 0; i < words.size(); ++i) {
    words[i] = static_cast<Word>(palette[i < palette.size() ? i : random.Bits() % kPaletteSize]);
  }
  return Bytes::Own(std::move(words));
}

}  // namespace

Tensor RandomTensor(TensorSpec spec, uint64_t seed, const RandomValues& values) {
  Random random(seed);
  const DType type = spec.dtype;
  const int64_t elements = spec.elements();
  std::vector<uint64_t> palette(std::min(elements, kPaletteSize));
  for (uint64_t& bits : palette) {
    const bool special = random.Uniform(0, 1) < values.special;
    bits = special ? Special(random, type) : Ordinary(random, type, values);
    if (type == DType::kBool) bits &= 1;
  }
  const int size = SizeOf(type);
  return {std::move(spec), size == 1   ? Fill<uint8_t>(elements, palette, random)
                           : size == 2 ? Fill<uint16_t>(elements, palette, random)
                           : size == 4 ? Fill<uint32_t>(elements, palette, random)
                                       : Fill<uint64_t>(elements, palette, random)};
}

}  // namespace opserve::reference
