#include "server/models/model.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

absl::Status FitToPort(const Port& port, TensorSpec& given) {
  TensorSpec wanted = port.spec;
  if (port.any_rank) wanted.shape = given.shape;
  for (int axis = 0; axis < std::min(wanted.rank(), given.rank()); ++axis) {
    if (wanted.shape[axis] == -1) wanted.shape[axis] = given.shape[axis];
  }
  if (!given.quantized() && given.dtype == wanted.dtype) given.quantization = wanted.quantization;
  if (given == wanted) return absl::OkStatus();
  return Invalid(Printable(port.name), " is ", ToString(given), ", but the model takes ",
                 ToString(port.spec));
}

absl::Status Fit(const Model& model, std::span<RequestInput> inputs) {
  for (RequestInput& input : inputs) {
    ASSIGN_OR_RETURN(const Port* const port, InputOf(model, input.name));
    input.name = port->name;
    RETURN_IF_ERROR(FitToPort(*port, input.spec));
  }
  for (const Port& port : model.inputs) {
    const auto count = std::ranges::count(inputs, port.name, &RequestInput::name);
    if (count > 1) return Invalid("two tensors are named \"", Printable(port.name), "\"");
    if (count == 0) {
      return Invalid("the input ", Printable(port.name), ", ", ToString(port.spec), ", is missing");
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool HasOpenLengths(const Model& model) {
  return std::ranges::any_of(
      model.inputs, [](const Port& port) { return std::ranges::count(port.spec.shape, -1) > 0; });
}

absl::Status FitToModel(const Model& model, std::span<RequestInput> inputs) {
  const absl::Status fits = Fit(model, inputs);
  return fits.ok() ? fits : WithContext(absl::StrCat("model ", model.name), fits);
}

absl::StatusOr<const Port*> InputOf(const Model& model, const std::string& name) {
  if (name.empty() && model.inputs.size() == 1) return model.inputs.data();
  const auto port = std::ranges::find(model.inputs, name, &Port::name);
  if (port != model.inputs.end()) return &*port;
  const auto append = [](std::string* text, const Port& known) { text->append(known.name); };
  return Invalid("it has no input \"", Printable(name), "\"; it takes ",
                 absl::StrJoin(model.inputs, ", ", append));
}

std::string OutputOf(const Model& model, const ModelCall& call) {
  return call.output.empty() ? model.outputs.front().name : call.output;
}

const ImageInput* ImagesOf(const Model& model, const std::string& input) {
  const auto found = model.images.find(input);
  return found != model.images.end() && found->second.ok() ? found->second->get() : nullptr;
}

}  // namespace opserve
