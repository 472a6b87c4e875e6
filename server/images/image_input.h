// An input of a model that also takes encoded images.
#pragma once

#include <memory>
#include <optional>

#include "formats/image_recipe.h"
#include "formats/port.h"
#include "kernels/ops/fit_image/sheet.h"
#include "kernels/runtime/device.h"
#include "server/lru_cache.h"
#include "server/plan/request_plan.h"

namespace opserve {

// What is known of a model besides the input itself.
struct ImageHints {
  std::optional<ImageRecipe> recipe = {};
  bool imagenet = false;        // Without a recipe, floats are normalised as most classifiers want.
  bool classifier = false;      // Without a recipe, open sides get the usual length.
  bool only_for_calls = false;  // Without a recipe, the models that read it apply theirs.
};

// Thread-safe.
class ImageInput {
 public:
  // A job that gives one sample.
  struct Staged {
    std::shared_ptr<const RequestPlan> plan;
    Buffer sheet;
  };

  // Null if the port cannot hold an image. An error is about the recipe.
  static absl::StatusOr<std::shared_ptr<const ImageInput>> For(const Port& port,
                                                               const ImageHints& hints,
                                                               const Limits& limits);

  // With all that was assumed.
  const ImageRecipe& recipe() const { return recipe_; }
  bool assumed() const { return recipe_.source.empty() && !passes_on_; }
  // Whether images go to other models as they are.
  bool passes_on() const { return passes_on_; }
  // The recipe and its source, in words.
  std::string Describe() const;

  // A bound on the memory that Stage and its job take for a decoded image, or why that is too much.
  absl::StatusOr<int64_t> BytesFor(const TensorSpec& image) const;

  // `image` is as DecodeImage gives it, and has passed BytesFor.
  absl::StatusOr<Staged> Stage(Tensor image, Device& device) const;

  // One whose sheet may be all zeros. All plans need the same program.
  absl::StatusOr<std::shared_ptr<const RequestPlan>> ExamplePlan() const;

 private:
  using Size = ImageRecipe::Size;

  ImageInput(TensorSpec port, ImageRecipe recipe, int64_t channels, bool passes_on,
             const Limits& limits);
  Size ResultSize(Size scaled) const;
  absl::StatusOr<std::shared_ptr<const RequestPlan>> PlanOf(Size result, int64_t words,
                                                            int64_t rows, bool transposed) const;

  const TensorSpec port_;
  const ImageRecipe recipe_;
  const int64_t channels_;
  const bool passes_on_;
  const Limits limits_;
  mutable LruCache<std::array<int64_t, 5>, RequestPlan> plans_;
};

}  // namespace opserve
