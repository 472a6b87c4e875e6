#include "client/cli/model_input.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "client/cli/picture_input.h"
#include "core/status_macros.h"
#include "formats/encoded_image.h"
#include "formats/png.h"
#include "opserve/errors.h"

namespace opserve::cli {
namespace {

std::optional<std::vector<Scalar>> ParseNumbers(const std::string& word) {
  std::error_code ignored;
  if (std::filesystem::exists(word, ignored)) return std::nullopt;
  std::vector<Scalar> numbers;
  for (const absl::string_view part : absl::StrSplit(word, ',')) {
    const absl::StatusOr<Scalar> number = ParseScalar(part);
    if (!number.ok()) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

// The last open length takes what the fixed ones leave, and the other open ones are 1.
absl::StatusOr<Tensor> TensorOfNumbers(const std::vector<Scalar>& numbers, TensorSpec spec) {
  int64_t left = std::ssize(numbers);
  for (const int64_t length : spec.shape) left /= std::max<int64_t>(length, 1);
  for (int axis = spec.rank() - 1; axis >= 0; --axis) {
    if (spec.shape[axis] < 0) spec.shape[axis] = std::max<int64_t>(std::exchange(left, 1), 1);
  }
  return Tensor::FromScalars(std::move(spec), numbers);
}

Shape CommonShape(Shape shape, const std::vector<Shape>& given) {
  const auto fits = [](int64_t declared, int64_t n) { return declared < 0 || declared == n; };
  for (const Shape& other : given) {
    if (std::ranges::equal(shape, other, fits)) return other;
  }
  const bool picture = shape.size() == 4;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    const bool channels = picture && axis == 1 && (shape[3] < 0 || shape[3] > 4);
    shape[axis] = axis == 0 ? 1 : channels ? 3 : picture ? 224 : 32;
  }
  return shape;
}

// The server knows the model's own recipe, but reads only some formats.
absl::StatusOr<ModelInput> EncodedInput(const std::string& path, const Tensor& picture,
                                        const ModelInfo::Port& port) {
  ModelInput input{.note = absl::StrCat(port.name, ": ", port.image_recipe, "\n"),
                   .is_picture = true};
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) {
    ASSIGN_OR_RETURN(input.encoded, ReadFile(path));
  }
  if (!IsEncodedImage(input.encoded)) {
    ASSIGN_OR_RETURN(input.encoded, EncodePng(picture));
  }
  return input;
}

}  // namespace

absl::StatusOr<ModelInput> ReadInput(const Binding& file, const ModelInfo& model,
                                     const Arguments& arguments, const Client& client) {
  const auto port = std::ranges::find(model.inputs, file.name, &ModelInfo::Port::name);
  if (const auto numbers = ParseNumbers(file.path); numbers && port != model.inputs.end()) {
    const absl::StatusOr<Tensor> tensor = TensorOfNumbers(*numbers, port->spec);
    RETURN_IF_ERROR(WithContext(absl::StrCat("the input \"", file.name, "\""), tensor.status()));
    return ModelInput{*tensor};
  }
  ASSIGN_OR_RETURN(const TensorFile read, ReadOperand(file.path));
  if (port == model.inputs.end()) return ModelInput{read.tensor};
  const auto given = [&](const Parameter& flag) { return arguments.Has(flag.name); };
  if (read.is_picture && !port->image_recipe.empty() && !port->image_recipe_assumed &&
      std::ranges::none_of(PictureFlags(), given)) {
    return EncodedInput(file.path, read.tensor, *port);
  }

  absl::StatusOr<ModelInput> input =
      read.is_picture ? PictureInput(read.tensor, model, *port, arguments, client)
                      : ModelInput{read.tensor};
  RETURN_IF_ERROR(WithContext(file.path, input.status()));
  if (input->tensor.spec.dtype != port->spec.dtype) {
    return Invalid(file.path, " is ", ToString(input->tensor.spec), ", but the input \"", file.name,
                   "\" is ", ToString(port->spec));
  }
  input->tensor.spec.quantization = port->spec.quantization;
  return input;
}

absl::StatusOr<ModelInput> MakeUpInput(const ModelInfo::Port& input,
                                       const std::vector<Shape>& given) {
  TensorSpec spec = input.spec;
  spec.shape = CommonShape(spec.shape, given);
  ASSIGN_OR_RETURN(spec, CheckSpec(input.name, spec));
  ModelInput result;
  if (IsFloat(spec.dtype)) {
    ASSIGN_OR_RETURN(const TensorFile random, RandomTensor(spec));
    result.tensor = random.tensor;
  } else {
    const std::vector<Scalar> ones(spec.elements(), int64_t{1});
    ASSIGN_OR_RETURN(result.tensor, Tensor::FromScalars(spec, ones));
  }
  result.note = absl::StrCat(input.name, ": made up as ", ToString(spec),
                             IsFloat(spec.dtype) ? " of random numbers\n" : " of ones\n");
  return result;
}

}  // namespace opserve::cli
