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

absl::Status Fit(const Model& model, wire::WireRequest& request) {
  for (wire::WireTensor& input : request.inputs) {
    const auto port = std::ranges::find(model.inputs, input.name, &Port::name);
    if (port == model.inputs.end()) {
      const auto name = [](std::string* text, const Port& known) { text->append(known.name); };
      return Invalid("it has no input \"", Printable(input.name), "\"; it takes ",
                     absl::StrJoin(model.inputs, ", ", name));
    }
    RETURN_IF_ERROR(FitToPort(*port, input.spec));
  }
  for (const Port& port : model.inputs) {
    const auto count = std::ranges::count(request.inputs, port.name, &wire::WireTensor::name);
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

absl::Status NotLoaded(const std::string& name, const absl::Status& cause) {
  return WithReason(absl::NotFoundError(absl::StrCat("the model \"", Printable(name),
                                                     "\" was not loaded: ", cause.message())),
                    Reason::kModelNotFound);
}

absl::Status FitToModel(const Model& model, wire::WireRequest& request) {
  const absl::Status fits = Fit(model, request);
  return fits.ok() ? fits : WithContext(absl::StrCat("model ", model.name), fits);
}

}  // namespace opserve
