// What the files beside a model add to it.

#include <algorithm>

#include "core/status_macros.h"
#include "formats/hub_config.h"
#include "formats/model_folder.h"
#include "server/log.h"
#include "server/models/readers.h"

namespace opserve {
namespace {

// The first output whose last axis has this length. Old classifiers end in [1, classes, 1, 1].
std::optional<size_t> OutputWithClasses(const Model& model, const std::string& name,
                                        int64_t length) {
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const Shape& shape = model.outputs[i].spec.shape;
    const auto last = std::find_if(shape.rbegin(), shape.rend(), [](int64_t n) { return n != 1; });
    if ((name.empty() || model.outputs[i].name == name) && last != shape.rend() && *last == length)
      return i;
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<ImageRecipe>> RecipeBeside(const ModelPlace& place) {
  for (const std::filesystem::path& file : {place.preprocessor, place.hub_config}) {
    if (file.empty()) continue;
    ASSIGN_OR_RETURN(std::optional<ImageRecipe> recipe, ReadHubRecipe(file));
    if (recipe) return recipe;
  }
  return std::nullopt;
}

bool OnlyCallsRead(const Pipeline& pipeline, const std::string& input) {
  const auto computes_with_it = [&](const Step& step) {
    return !step.call && std::ranges::count(step.inputs, input) > 0;
  };
  return std::ranges::any_of(pipeline.steps, [](const Step& s) { return s.call.has_value(); }) &&
         std::ranges::none_of(pipeline.steps, computes_with_it);
}

}  // namespace

absl::Status AddLabels(const ModelPlace& place, std::vector<std::string> given, Model& model) {
  const std::filesystem::path& file = given.empty() ? place.labels : place.settings;
  if (given.empty() && !file.empty()) {
    ASSIGN_OR_RETURN(given, ReadLabels(file, file.filename()));
  } else if (given.empty() && !place.hub_config.empty()) {
    given = ReadHubLabels(place.hub_config).value_or(given);
  }
  if (given.empty()) return absl::OkStatus();
  std::optional<size_t> output = OutputWithClasses(model, place.labelled_output, std::ssize(given));
  if (!output) {
    output = OutputWithClasses(model, place.labelled_output, -1);
    // An open last axis of more than a row of scores is rather a picture's width.
    if (output && place.labelled_output.empty() && model.outputs[*output].spec.rank() > 2)
      output.reset();
  }
  if (output) {
    model.labels = std::move(given);
    model.labelled_output = *output;
  } else if (!file.empty()) {
    Log(LogLevel::kWarning, "ignoring ", file.string(), ": no output of the model ", model.name,
        " has a last axis of its ", given.size(), " labels");
  }
  return absl::OkStatus();
}

void AddImageInputs(const ModelPlace& place, std::optional<ImageRecipe> given, const Limits& limits,
                    Model& model) {
  const absl::StatusOr<std::optional<ImageRecipe>> recipe =
      given ? absl::StatusOr<std::optional<ImageRecipe>>(std::move(given)) : RecipeBeside(place);
  // A pipeline holds its own normalisation and scaling.
  const bool imported = place.format != ModelPlace::Format::kPipeline;
  const bool scores =
      !model.labels.empty() || (!model.outputs.empty() && model.outputs[0].spec.rank() == 2);
  ImageHints hints{recipe.value_or(std::nullopt), imported, imported && scores};
  for (const Port& port : model.inputs) {
    hints.only_for_calls = OnlyCallsRead(model.steps, port.name);
    auto input = ImageInput::For(port, hints, limits);
    if (input.ok() && *input == nullptr) continue;
    if (!recipe.ok()) input = recipe.status();
    if (!input.ok()) {
      Log(LogLevel::kWarning, "the model ", model.name,
          " takes no encoded images: ", input.status().message());
    }
    model.images.emplace(port.name, std::move(input));
  }
}

}  // namespace opserve
