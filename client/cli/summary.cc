#include "client/cli/summary.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/operand.h"
#include "core/status_macros.h"
#include "formats/scores.h"

namespace opserve::cli {
namespace {

constexpr int64_t kShownValues = 12;

std::string Statistics(const Tensor& tensor) {
  std::optional<Scalar> min;
  std::optional<Scalar> max;
  long double sum = 0;
  int64_t nans = 0;
  const int64_t count = tensor.spec.elements();
  for (int64_t i = 0; i < count; ++i) {
    const Scalar value = tensor.At(i);
    if (std::isnan(ToDouble(value))) {
      ++nans;
      continue;
    }
    min = std::min(min.value_or(value), value);
    max = std::max(max.value_or(value), value);
    sum += ToDouble(value);
  }
  if (!min || !max) return "  all NaN\n";
  return absl::StrCat("  min ", FormatElement(*min, tensor.spec.dtype), ", max ",
                      FormatElement(*max, tensor.spec.dtype), ", mean ",
                      static_cast<double>(sum / (count - nans)),
                      nans > 0 ? absl::StrCat(", ", nans, " NaN") : "", "\n");
}

}  // namespace

std::string FormatElement(const Scalar& value, DType type) {
  if (!IsFloat(type) || type == DType::kF64) return ToString(value);
  std::array<char, 32> text{};
  const auto narrow = static_cast<float>(ToDouble(value));
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), narrow).ptr};
}

std::string Headline(absl::string_view name, const TensorSpec& spec) {
  std::string text = absl::StrCat(name, ": ", Name(spec.dtype), " ", ToString(spec.shape));
  if (spec.quantized()) {
    const Quantization& q = spec.quantization;
    const auto append = [](std::string* out, double scale) {
      *out += FormatElement(scale, DType::kF32);
    };
    absl::StrAppend(
        &text, ", quantized as --x-scale=", absl::StrJoin(q.scale, ",", append),
        " --x-zero-point=", q.zero_point.empty() ? "0" : absl::StrJoin(q.zero_point, ","),
        q.axis ? absl::StrCat(" --x-axis=", *q.axis) : "");
  }
  return text + "\n";
}

std::string Summary(absl::string_view name, const Tensor& tensor) {
  const int64_t count = tensor.spec.elements();
  std::string text = Headline(name, tensor.spec);
  if (count == 0) return text;
  if (count > kShownValues) text += Statistics(tensor);
  text += "  values";
  for (int64_t i = 0; i < std::min(count, kShownValues); ++i) {
    absl::StrAppend(&text, " ", FormatElement(tensor.At(i), tensor.spec.dtype));
  }
  return text + (count > kShownValues ? " ...\n" : "\n");
}

std::string TopLabels(const Tensor& scores, const std::vector<std::string>& labels, int64_t top) {
  const int64_t classes = std::ssize(labels);
  const Shape& shape = scores.spec.shape;
  if (shape.empty() || (shape.back() != classes && ClassesOf(shape) != classes)) {
    return Summary(absl::StrCat("scores that do not match the ", classes, " labels"), scores);
  }
  const int64_t samples = scores.spec.elements() / classes;
  std::string text;
  for (int64_t sample = 0; sample < samples; ++sample) {
    if (samples > 1) absl::StrAppend(&text, "sample ", sample, ":\n");
    const std::vector<double> probabilities = Probabilities(scores, sample * classes, classes);
    for (const int64_t i : LargestFirst(probabilities, top)) {
      absl::StrAppendFormat(&text, "%6.2f%%  %s\n", 100 * probabilities[i], labels[i]);
    }
  }
  return text;
}

std::string TopIndices(const Tensor& scores, int64_t top) {
  const int64_t count = scores.spec.elements();
  if (count <= kShownValues || ClassesOf(scores.spec.shape) != count) return "";
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = ToDouble(scores.At(i));
  const auto append = [&](std::string* out, int64_t i) {
    absl::StrAppendFormat(out, "%d (%.4g)", i, values[i]);
  };
  return absl::StrCat("  largest at ", absl::StrJoin(LargestFirst(values, top), ", ", append),
                      "\n");
}

Command ShowCommand() {
  return {.name = "show",
          .summary = "Print the type, shape and first values of a file",
          .examples = {"show x.npy", "show photo.jpg"},
          .parameters = {Positional("file", "A .npy file or a picture")},
          .run = [](const Arguments& arguments) -> absl::Status {
            ASSIGN_OR_RETURN(const TensorFile file, ReadOperand(arguments.Text("file")));
            std::cout << Summary(arguments.Text("file"), file.tensor);
            return absl::OkStatus();
          }};
}

}  // namespace opserve::cli
