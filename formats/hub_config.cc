#include "formats/hub_config.h"

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/model_folder.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

using Json = nlohmann::json;
using MaybeRecipe = absl::StatusOr<std::optional<ImageRecipe>>;

// Gives what `read` makes of the file, without the members that are null.
template <class Read>
auto WithJson(const std::filesystem::path& path, Read read) -> decltype(read(Json())) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, Comments::kNone));
  try {
    Json json = Json::object();
    json.merge_patch(Json::parse(text));
    auto result = read(json);
    if (!result.ok()) return WithContext(path.string(), result.status());
    return result;
  } catch (const Json::exception& error) {
    const absl::string_view cause = error.what();  // It starts with the library's own code.
    return Invalid(path.string(), ":", Printable(cause.substr(cause.find(']') + 1)));
  }
}

std::vector<double> NumbersOf(const Json& value) {
  return value.is_array() ? value.get<std::vector<double>>() : std::vector{value.get<double>()};
}

// A number stands for both sides.
ImageRecipe::Size SizeOfJson(const Json& size) {
  if (size.is_number()) return {size, size};
  if (size.is_array()) return {size.at(0), size.at(1)};
  if (size.contains("shortest_edge")) return SizeOfJson(size["shortest_edge"]);
  if (size.contains("max_height")) return {size["max_height"], size.at("max_width")};
  return {size.at("height"), size.at("width")};
}

bool WrittenBy(const Json& config, absl::string_view family) {
  return absl::StrContains(
      config.value("image_processor_type", config.value("feature_extractor_type", "")), family);
}

// Older files give a bare number, whose meaning depends on the class that wrote them.
bool GivesShorterSide(const Json& config) {
  if (!config["size"].is_number()) return config["size"].contains("shortest_edge");
  return std::ranges::any_of(
      std::array{"CLIP", "ConvNext", "Bit", "Mobile", "Detr", "Yolos", "Levit", "PoolFormer"},
      [&](const char* family) { return WrittenBy(config, family); });
}

void ReadResize(const Json& config, ImageRecipe& recipe) {
  const Json& size = config["size"];
  recipe.box = SizeOfJson(size);
  if (!GivesShorterSide(config)) {
    const bool bounds = size.contains("max_height");
    recipe.fit = bounds ? ImageRecipe::Fit::kLetterbox : ImageRecipe::Fit::kStretch;
    return;
  }
  if (WrittenBy(config, "Levit"))
    recipe.box = SizeOfJson(std::clamp<int64_t>(recipe.box.height, -1, INT32_MAX) * 256 / 224);
  recipe.longest_side =
      (size.is_object() ? size : config).value("longest_edge", config.value("max_size", 0));
  if (!config.contains("crop_pct")) return;
  // ConvNeXt's processor, which the ResNets use too, crops only what is smaller than this.
  constexpr int64_t kSmallestStretched = 384;
  recipe.size = std::exchange(recipe.box, {});
  if (recipe.size.height < kSmallestStretched) {
    recipe.crop_share = config["crop_pct"];
  } else {
    recipe.fit = ImageRecipe::Fit::kStretch;
  }
}

MaybeRecipe RecipeOfProcessor(const Json& config) {
  if (!config.contains("size") && !config.contains("image_mean")) return std::nullopt;
  ImageRecipe recipe{.centre_rounds_down = true, .fill = 0};
  if (config.contains("size") && config.value("do_resize", true)) ReadResize(config, recipe);
  if (config.contains("crop_size") && config.value("do_center_crop", true)) {
    recipe.size = SizeOfJson(config["crop_size"]);
  }
  // These are Pillow's numbers.
  const int filter = config.value("resample", 2);
  if (filter < 1 || filter > 3) {
    return Invalid("resample is ", filter, "; there are 1 (Lanczos), 2 (bilinear) and 3 (bicubic)");
  }
  recipe.filter = static_cast<ImageRecipe::Filter>((filter + 1) % 3);
  recipe.bgr = config.value("do_flip_channel_order", config.value("do_flip_channels", false));
  recipe.white =
      255 * (config.value("do_rescale", true) ? config.value("rescale_factor", 1 / 255.0) : 1);
  if (config.value("do_normalize",
                   config.contains("image_mean") && !WrittenBy(config, "MobileViT"))) {
    recipe.mean = NumbersOf(config.value("image_mean", Json(0.5)));
    recipe.deviation = NumbersOf(config.value("image_std", Json(0.5)));
  }
  if (config.value("do_rescale", true) && config.value("rescale_offset", false)) {
    recipe.mean.resize(std::max<size_t>(recipe.mean.size(), 1));
    for (double& mean : recipe.mean) mean += 1;
  }
  if (config.value("include_top", false)) {  // EfficientNet's processor divides once more.
    for (double& deviation : recipe.deviation) deviation *= deviation;
  }
  return recipe;
}

MaybeRecipe RecipeOfTimm(const Json& file) {
  const Json& config = file.contains("pretrained_cfg") ? file["pretrained_cfg"] : file;
  if (!config.contains("input_size") || !config.contains("mean")) return std::nullopt;
  const std::string mode = config.value("crop_mode", "center");
  const std::string filter = config.value("interpolation", "bicubic");
  const auto index_of = [](const std::string& word, std::array<const char*, 3> words) {
    return std::ranges::find(words, word) - words.begin();
  };
  const auto fit_index = index_of(mode, {"center", "border", "squash"});
  const auto filter_index = index_of(filter, {"bilinear", "bicubic", "lanczos"});
  if (fit_index == 3)
    return Invalid("crop_mode is \"", Printable(mode), "\"; there are center, border and squash");
  if (filter_index == 3) {
    return Invalid("interpolation is \"", Printable(filter),
                   "\"; there are bilinear, bicubic and lanczos");
  }
  ImageRecipe recipe{.fit = static_cast<ImageRecipe::Fit>(fit_index),
                     .size = {config["input_size"].at(1), config["input_size"].at(2)},
                     .crop_share = config.value("crop_pct", 0.875),
                     .filter = static_cast<ImageRecipe::Filter>(filter_index),
                     .mean = NumbersOf(config["mean"]),
                     .deviation = NumbersOf(config.at("std"))};
  if (!recipe.mean.empty())
    recipe.fill = static_cast<int>(std::lround(255 * std::clamp(recipe.mean[0], 0.0, 1.0)));
  return recipe;
}

absl::StatusOr<std::vector<std::string>> LabelsOfHub(const Json& config) {
  if (config.contains("label_names")) return config["label_names"].get<std::vector<std::string>>();
  std::vector<std::string> labels;
  if (!config.contains("id2label")) return labels;
  const Json& by_index = config["id2label"];
  while (labels.size() < by_index.size())
    labels.push_back(by_index.value(absl::StrCat(labels.size()), ""));
  return labels;
}

}  // namespace

absl::StatusOr<std::optional<ImageRecipe>> ReadHubRecipe(const std::filesystem::path& path) {
  MaybeRecipe recipe =
      WithJson(path, path.filename() == kPreprocessorFileName ? RecipeOfProcessor : RecipeOfTimm);
  if (recipe.ok() && *recipe) (*recipe)->source = path.filename();
  return recipe;
}

absl::StatusOr<std::vector<std::string>> ReadHubLabels(const std::filesystem::path& path) {
  return WithJson(path, LabelsOfHub);
}

}  // namespace opserve
