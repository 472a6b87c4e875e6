#include "server/images/image_input.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/status_macros.h"
#include "kernels/ops/fit_image/fit_image.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

constexpr int64_t kClassifierSide = 224;

// The channels, the height and the width of a port.
std::array<int64_t, 3> AxesOf(const Shape& shape, Layout layout) {
  const std::span<const int64_t> axes = std::span(shape).last(3);
  return layout == Layout::kNchw ? std::array{axes[0], axes[1], axes[2]}
                                 : std::array{axes[2], axes[0], axes[1]};
}

// Nothing if the port holds no image. Without a declared layout, its shape must suggest one.
std::optional<Layout> ImageLayoutOf(const TensorSpec& spec, std::optional<Layout> declared,
                                    bool has_recipe) {
  const bool pixel_type = SizeOf(spec.dtype) <= (IsFloat(spec.dtype) ? 4 : 2) &&
                          spec.dtype != DType::kBool && !spec.quantization.per_axis();
  if (spec.rank() < 3 || spec.rank() > 4 || !pixel_type || std::ranges::count(spec.shape, 0) > 0) {
    return std::nullopt;
  }
  for (const int64_t channels : {3, 1, -1}) {
    for (const Layout layout : {Layout::kNchw, Layout::kNhwc}) {
      if (declared.value_or(layout) != layout || AxesOf(spec.shape, layout)[0] != channels)
        continue;
      if (declared || channels == 3 || (spec.rank() == 4 && (channels == 1 || has_recipe)))
        return layout;
    }
  }
  return std::nullopt;
}

void AssumeRecipe(const TensorSpec& port, int64_t channels, const ImageHints& hints,
                  ImageRecipe& recipe) {
  if (hints.classifier && recipe.size.height + recipe.size.width == 0) {
    recipe.size = {kClassifierSide, kClassifierSide};
  }
  if (hints.imagenet && IsFloat(port.dtype) && channels == 3) {
    recipe.mean = {0.485, 0.456, 0.406};
    recipe.deviation = {0.229, 0.224, 0.225};
  }
}

absl::StatusOr<uint64_t> BitsOfLevel(const TensorSpec& port, const ImageRecipe& recipe, int level,
                                     size_t channel) {
  if (IsFloat(port.dtype)) return EncodeScalar(recipe.ValueOf(level, channel), port.dtype);
  const auto least = static_cast<double>(MinOf(port.dtype)),
             most = static_cast<double>(MaxOf(port.dtype));
  const Quantization& q = port.quantization;
  const double stored = recipe.normalises() ? recipe.ValueOf(level, channel) / q.ScaleAt(0) +
                                                  static_cast<double>(q.ZeroPointAt(0))
                                            : least + level * (most - least) / 255;
  return EncodeScalar(std::clamp(std::rint(stored), least, most), port.dtype);
}

}  // namespace

ImageInput::ImageInput(TensorSpec port, ImageRecipe recipe, int64_t channels, bool passes_on,
                       const Limits& limits)
    : port_(std::move(port)),
      recipe_(std::move(recipe)),
      channels_(channels),
      passes_on_(passes_on),
      limits_(limits),
      plans_(limits.max_plans) {}

absl::StatusOr<std::shared_ptr<const ImageInput>> ImageInput::For(const Port& port,
                                                                  const ImageHints& hints,
                                                                  const Limits& limits) {
  ImageRecipe recipe = hints.recipe.value_or(ImageRecipe());
  const std::optional<Layout> layout = ImageLayoutOf(
      port.spec, recipe.layout ? recipe.layout : port.layout, hints.recipe.has_value());
  if (!layout) return nullptr;
  recipe.layout = layout;
  auto [channels, height, width] = AxesOf(port.spec.shape, *layout);
  if (channels < 0) channels = recipe.mean.size() == 1 ? 1 : 3;
  // A model that was exported at another size than it was trained at keeps the recipe's margin.
  if (recipe.size.height > 0 && height > 0 && width > 0) {
    recipe.box = {recipe.box.height * height / recipe.size.height,
                  recipe.box.width * height / recipe.size.height};
  }
  if (height > 0) recipe.size.height = height;
  if (width > 0) recipe.size.width = width;
  if (!hints.recipe) AssumeRecipe(port.spec, channels, hints, recipe);
  if (IsFloat(port.spec.dtype)) {
    recipe.white = recipe.white.value_or(1);
  } else if (!port.spec.quantized()) {  // The model normalises such pixels itself.
    recipe.white.reset(), recipe.mean.clear(), recipe.deviation.clear();
  }
  recipe.bgr &= channels == 3;
  RETURN_IF_ERROR(WithContext(recipe.source, CheckRecipe(recipe, channels)));
  return std::shared_ptr<const ImageInput>(new ImageInput(
      port.spec, std::move(recipe), channels, hints.only_for_calls && !hints.recipe, limits));
}

std::string ImageInput::Describe() const {
  if (passes_on_) return "as the models that it calls take them";
  return absl::StrCat(ToString(recipe_),
                      assumed() ? " (assumed)" : " (from " + recipe_.source + ")");
}

ImageInput::Size ImageInput::ResultSize(Size scaled) const {
  return {recipe_.size.height > 0 ? recipe_.size.height : scaled.height,
          recipe_.size.width > 0 ? recipe_.size.width : scaled.width};
}

absl::StatusOr<int64_t> ImageInput::BytesFor(const TensorSpec& image) const {
  const int64_t height = image.shape[1], width = image.shape[2];
  const Size result = ResultSize(recipe_.Scaled({height, width}));
  for (const auto& [what, size] :
       {std::pair("has", Size{height, width}), std::pair("would be scaled to", result)}) {
    if (size.height <= limits_.max_image_pixels / size.width) continue;
    return OverLimit(absl::StrCat("the image ", what, " ", size.width, "x", size.height, " pixels"),
                     limits_, &Limits::max_image_pixels);
  }
  // The image and an upright copy, the sheet with its tables, and the result.
  return 2 * image.bytes() + 8 * (height + 8) * (width + 8) + 96 * (result.height + result.width) +
         result.height * result.width * channels_ * SizeOf(port_.dtype);
}

absl::StatusOr<ImageInput::Staged> ImageInput::Stage(Tensor image, Device& device) const {
  const Size scaled = recipe_.Scaled({image.spec.shape[1], image.spec.shape[2]});
  const Size result = ResultSize(scaled);
  const auto window = [&](int64_t side, int64_t length) {
    return ImageWindow{side, recipe_.OffsetOf(side, length), length};
  };
  const Sheet sheet(std::move(image), static_cast<ImageFilter>(recipe_.filter),
                    window(scaled.height, result.height), window(scaled.width, result.width));
  // So that a few plans serve all sizes.
  const auto words = static_cast<int64_t>(std::bit_ceil<uint64_t>(sheet.words()));
  const auto rows = static_cast<int64_t>(std::bit_ceil<uint64_t>(sheet.rows()));
  Staged staged;
  ASSIGN_OR_RETURN(staged.plan, PlanOf(result, words, rows, sheet.transposed()));
  ASSIGN_OR_RETURN(staged.sheet, device.AllocateHost(4 * words));
  sheet.Write(channels_ == 1, reinterpret_cast<int32_t*>(staged.sheet.host));
  return staged;
}

absl::StatusOr<std::shared_ptr<const RequestPlan>> ImageInput::ExamplePlan() const {
  return PlanOf({1, 1}, sizeof(FitHeader), 1, /*transposed=*/false);
}

absl::StatusOr<std::shared_ptr<const RequestPlan>> ImageInput::PlanOf(Size result, int64_t words,
                                                                      int64_t rows,
                                                                      bool transposed) const {
  const std::array<int64_t, 5> key{result.height, result.width, words, rows, transposed ? 1 : 0};
  if (std::shared_ptr<const RequestPlan> plan = plans_.Find(key)) return plan;
  const Layout layout = recipe_.layout.value_or(Layout::kNchw);
  Shape shape = layout == Layout::kNchw ? Shape{channels_, result.height, result.width}
                                        : Shape{result.height, result.width, channels_};
  if (port_.rank() == 4) shape.insert(shape.begin(), 1);
  FittedImage fitted{
      {port_.dtype, std::move(shape)},    result.height, result.width, layout, recipe_.bgr,
      static_cast<uint8_t>(recipe_.fill), transposed};
  for (int i = 0; i < 256 * channels_; ++i) {
    ASSIGN_OR_RETURN(fitted.elements.emplace_back(), BitsOfLevel(port_, recipe_, i % 256, i / 256));
  }
  const std::array<std::string, 1> output{"pixels"};
  GraphBuilder builder(PlanSizeCheck(limits_));
  RETURN_IF_ERROR(builder.AddInput({"the decoded image", {DType::kS32, {words}}}));
  RETURN_IF_ERROR(builder.AddNode({"image", MakeFitImageOp(std::move(fitted), rows), {0}}, output));
  Graph graph = std::move(builder).Take();
  RETURN_IF_ERROR(SelectOutputs(output, graph));
  ASSIGN_OR_RETURN(RequestPlan plan, MakeRequestPlan(std::move(graph), {0}, nullptr, limits_));
  return plans_.Insert(key, std::make_shared<const RequestPlan>(std::move(plan)));
}

}  // namespace opserve
