#include "server/inference/classes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/status_macros.h"
#include "opserve/scalar.h"

namespace opserve::oip {
namespace {

struct Ranking {
  int64_t lists = 1;
  int64_t length = 1;  // Of each list.
  int64_t kept = 0;    // From each list.
};

bool HasSamples(const TensorSpec& scores, const Classes& classes) {
  return classes.per_sample && scores.rank() > 0;
}

Ranking RankingOf(const TensorSpec& scores, const Classes& classes) {
  const bool samples = HasSamples(scores, classes);
  const int64_t length = TensorSpec{
      scores.dtype,
      {scores.shape.begin() + (samples ? 1 : 0),
       scores.shape.end()}}.elements();
  return {samples ? scores.shape[0] : 1, length,
          static_cast<int64_t>(std::min<uint64_t>(classes.count, length))};
}

Scalar ScoreAt(const Tensor& scores, int64_t index) {
  const int size = SizeOf(scores.spec.dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, scores.bytes.data() + index * size, size);
  return DecodeScalar(bits, scores.spec.dtype);
}

struct Candidate {
  Scalar score;
  int64_t index = 0;
};

bool Precedes(const Candidate& a, const Candidate& b) {
  if (a.score > b.score) return true;
  if (b.score > a.score) return false;
  return std::pair(std::isnan(ToDouble(a.score)), a.index) <
         std::pair(std::isnan(ToDouble(b.score)), b.index);
}

// Like Triton, it writes a float with six decimals.
void AppendClass(const Candidate& best, std::span<const std::string> labels, std::string& bytes) {
  std::string text = std::visit([](auto score) { return std::to_string(score); }, best.score);
  absl::StrAppend(&text, ":", best.index);
  if (!labels.empty()) {
    const std::string& label = labels[best.index % labels.size()];
    if (!label.empty()) absl::StrAppend(&text, ":", label);
  }
  const auto length = static_cast<uint32_t>(text.size());
  bytes.append(reinterpret_cast<const char*>(&length), sizeof(length)).append(text);
}

}  // namespace

absl::StatusOr<double> ClassesBytes(const TensorSpec& scores, const Classes& classes) {
  if (scores.quantization.axis) {
    return Invalid("classification cannot rank elements whose scales differ; convert them to f32");
  }
  constexpr size_t kLengthAndIndex = 26;
  const size_t longest_score = scores.dtype == DType::kF64 ? 317 : 47;
  size_t longest_label = 0;
  for (const std::string& label : classes.labels) {
    longest_label = std::max(longest_label, label.size());
  }
  const Ranking ranking = RankingOf(scores, classes);
  return static_cast<double>(ranking.lists * ranking.kept) *
         static_cast<double>(kLengthAndIndex + longest_score + longest_label);
}

Shape ClassesShape(const TensorSpec& scores, const Classes& classes) {
  const Ranking ranking = RankingOf(scores, classes);
  return HasSamples(scores, classes) ? Shape{ranking.lists, ranking.kept} : Shape{ranking.kept};
}

std::string Classify(const Tensor& scores, const Classes& classes) {
  const Ranking ranking = RankingOf(scores.spec, classes);
  std::string bytes;
  if (ranking.lists == 0 || ranking.kept == 0) return bytes;
  std::vector<Candidate> best;  // A heap, with the worst of them on top.
  for (int64_t list = 0; list < ranking.lists; ++list) {
    best.clear();
    for (int64_t index = 0; index < ranking.length; ++index) {
      const Candidate next{ScoreAt(scores, list * ranking.length + index), index};
      if (std::ssize(best) == ranking.kept) {
        if (!Precedes(next, best.front())) continue;
        std::ranges::pop_heap(best, Precedes);
        best.pop_back();
      }
      best.push_back(next);
      std::ranges::push_heap(best, Precedes);
    }
    std::ranges::sort_heap(best, Precedes);
    for (const Candidate& candidate : best) AppendClass(candidate, classes.labels, bytes);
  }
  return bytes;
}

}  // namespace opserve::oip
