#include "client/cli/picture_input.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/fit_picture.h"
#include "core/printable.h"
#include "core/status_macros.h"

namespace opserve::cli {
namespace {

constexpr int64_t kClassifierSide = 224;
constexpr float kLongestSide = 1 << 20;

absl::StatusOr<std::vector<float>> NumbersOf(const Arguments& arguments, const std::string& flag) {
  const std::string text = arguments.Text(flag);
  std::vector<float> numbers;
  for (const absl::string_view word : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtof(word, &numbers.emplace_back()) || !std::isfinite(numbers.back())) {
      return Invalid("--", flag, " is \"", Printable(text), "\", but must be numbers with commas");
    }
  }
  return numbers;
}

absl::StatusOr<Layout> ChooseLayout(const ModelInfo& model, const ModelInfo::Port& input,
                                    const Arguments& arguments) {
  if (arguments.Has("layout")) {
    const std::string text = arguments.Text("layout");
    if (text == Name(Layout::kNchw)) return Layout::kNchw;
    if (text == Name(Layout::kNhwc)) return Layout::kNhwc;
    return Invalid("--layout is \"", Printable(text), "\", but must be nchw or nhwc");
  }
  if (input.layout) return *input.layout;
  const std::span<const int64_t> axes = std::span(input.spec.shape).last(3);
  if (IsImported(model) && (axes[0] == 1 || axes[0] == 3) && axes[2] != 3) return Layout::kNchw;
  return axes[2] >= 1 && axes[2] <= 4 ? Layout::kNhwc : Layout::kNchw;
}

int64_t& ChannelsOf(ModelInfo::Port& input) {
  return input.spec.shape.end()[input.layout == Layout::kNhwc ? -1 : -3];
}

// Fills in the lengths that the model leaves open, unless the picture is to decide them.
absl::Status ChooseLengths(const ModelInfo& model, const Arguments& arguments,
                           ModelInfo::Port& input) {
  const std::span<int64_t> sides =
      std::span(input.spec.shape).last(3).subspan(input.layout == Layout::kNhwc ? 0 : 1, 2);
  // Of three axes, an open first one counts samples, which are then grey.
  if (IsImported(model) && ChannelsOf(input) < 0)
    ChannelsOf(input) = input.spec.rank() == 3 ? 1 : 3;
  if (!arguments.Has("size")) {
    const bool classifier = IsImported(model) && !model.outputs.empty() &&
                            (!model.labels.empty() || model.outputs[0].spec.rank() == 2);
    if (classifier && sides[0] < 0 && sides[1] < 0) std::ranges::fill(sides, kClassifierSide);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<float> size, NumbersOf(arguments, "size"));
  const auto is_side = [](float n) { return n >= 1 && n <= kLongestSide && n == std::floor(n); };
  if (size.size() > 2 || !std::ranges::all_of(size, is_side)) {
    return Invalid("--size must be a height and a width in pixels, like 480,640");
  }
  for (size_t i = 0; i < 2; ++i) {
    const auto side = static_cast<int64_t>(size[i % size.size()]);
    if (sides[i] >= 0 && sides[i] != side) {
      return Invalid("--size is ", arguments.Text("size"), ", but the input \"", input.name,
                     "\" has a fixed ", i == 0 ? "height" : "width", " of ", sides[i]);
    }
    sides[i] = side;
  }
  return absl::OkStatus();
}

bool SetsRange(const Arguments& arguments) {
  return arguments.Has("white") || arguments.Has("mean") || arguments.Has("std");
}

absl::StatusOr<Colours> ColoursOfFlags(const ModelInfo::Port& input, const Arguments& arguments) {
  if (SetsRange(arguments) && !IsFloat(input.spec.dtype)) {
    return Invalid("--white, --mean and --std are for float inputs, but \"", input.name, "\" is ",
                   ToString(input.spec));
  }
  Colours colours{.bgr = arguments.Enabled("bgr")};
  ASSIGN_OR_RETURN(const double white, arguments.Number("white", 1e-6, 1e6));
  colours.white = static_cast<float>(white);
  if (arguments.Has("mean")) {
    ASSIGN_OR_RETURN(colours.mean, NumbersOf(arguments, "mean"));
  }
  if (arguments.Has("std")) {
    ASSIGN_OR_RETURN(colours.deviation, NumbersOf(arguments, "std"));
  }
  if (std::ranges::min(colours.deviation) <= 0) return Invalid("--std must be positive");
  return colours;
}

Colours ImageNetColours(bool bgr) {
  Colours colours{bgr, 1, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
  if (bgr) {
    std::ranges::reverse(colours.mean);
    std::ranges::reverse(colours.deviation);
  }
  return colours;
}

std::string DescribeFit(const TensorSpec& fitted, Layout layout, const Colours& colours) {
  std::string text = absl::StrCat("fitted to ", ToString(fitted), " with --layout=", Name(layout),
                                  colours.bgr ? " --bgr" : "");
  if (!IsFloat(fitted.dtype)) return text;
  return absl::StrCat(text, " --white=", colours.white,
                      " --mean=", absl::StrJoin(colours.mean, ","),
                      " --std=", absl::StrJoin(colours.deviation, ","));
}

}  // namespace

std::vector<Parameter> PictureFlags() {
  return {{"size", "Of a picture, where the model leaves it open", "HEIGHT,WIDTH"},
          {"layout", "A picture's axis order, if it is guessed wrongly", "nchw|nhwc"},
          Switch("bgr", "Give a picture's colours as blue, green, red"),
          {"white", "What white becomes in a float input; black is 0", "float", "1"},
          {"mean", "Then subtracted. With none of these three, ONNX gets ImageNet's", "float,..."},
          {"std", "Then divided by", "float,..."}};
}

absl::StatusOr<ModelInput> PictureInput(const Tensor& picture, const ModelInfo& model,
                                        ModelInfo::Port input, const Arguments& arguments,
                                        const Client& client) {
  ASSIGN_OR_RETURN(Colours colours, ColoursOfFlags(input, arguments));
  bool imagenet = false;
  if (input.spec.rank() >= 3) {  // FitPicture refuses the others.
    ASSIGN_OR_RETURN(input.layout, ChooseLayout(model, input, arguments));
    RETURN_IF_ERROR(ChooseLengths(model, arguments, input));
    imagenet = IsImported(model) && IsFloat(input.spec.dtype) && ChannelsOf(input) == 3 &&
               !SetsRange(arguments);
  }
  if (imagenet) colours = ImageNetColours(colours.bgr);
  ModelInput result{.is_picture = true};
  ASSIGN_OR_RETURN(result.tensor, FitPicture(client, picture, input, colours));
  if (IsImported(model)) {
    const Layout layout = input.layout.value_or(Layout::kNchw);
    result.note = absl::StrCat(input.name, ": ", DescribeFit(result.tensor.spec, layout, colours),
                               imagenet ? " (ImageNet's)\n" : "\n");
  }
  return result;
}

}  // namespace opserve::cli
