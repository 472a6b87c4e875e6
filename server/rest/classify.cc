#include "server/rest/classify.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/printable.h"
#include "core/status_macros.h"
#include "formats/scores.h"
#include "server/rest/json.h"

namespace opserve::rest {
namespace {

constexpr int64_t kUsualClasses = 5;
constexpr int64_t kMostClasses = 1000;

// With the digits that a float has.
Json AsFloat(double value) {
  double rounded = 0;
  return absl::SimpleAtod(absl::StrCat(value), &rounded) ? Json(rounded) : Json();
}

}  // namespace

absl::StatusOr<int64_t> DecodeClassifyBody(const Bytes& body, const std::string& query,
                                           const oip::Entry& model, InferBody& decoded) {
  int64_t top = kUsualClasses;
  for (absl::string_view part : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    if (absl::ConsumePrefix(&part, "top=") && absl::SimpleAtoi(part, &top) && top >= 1 &&
        top <= kMostClasses)
      continue;
    return Invalid("the query is \"", Printable(query),
                   "\"; it may be top=1 to top=", kMostClasses);
  }
  RETURN_IF_ERROR(DecodeImageBody(body, model, decoded));
  const std::vector<Port>& outputs = model.model->outputs;
  // Asking for nothing gets the plan that the model has warmed.
  if (outputs.size() > 1)
    decoded.message.add_outputs()->set_name(outputs[model.model->labelled_output].name);
  return top;
}

absl::StatusOr<HttpResponse> EncodeClassifyResponse(const Model& model, const JobResult& result,
                                                    int64_t top) {
  const Tensor scores{result.plan->graph.output_spec(0), result.outputs[0]};
  const int64_t count = scores.spec.elements();
  if (count == 0 || ClassesOf(scores.spec.shape) != count) {
    return Invalid("the model ", model.name, " gives ", ToString(scores.spec),
                   ", which is no row of scores; send the image to its path infer");
  }
  const std::vector<double> probabilities = Probabilities(scores, 0, count);
  Json classes = Json::array();
  for (const int64_t index : LargestFirst(probabilities, top)) {
    Json& entry = classes.emplace_back(Json{{"index", index},
                                            {"probability", AsFloat(probabilities[index])},
                                            {"score", AsFloat(ToDouble(scores.At(index)))}});
    if (index < std::ssize(model.labels)) entry["label"] = model.labels[index];
  }
  return JsonResponse({{"classes", std::move(classes)},
                       {"model_name", model.name},
                       {"model_version", model.version},
                       {"preprocessing", ImagesOf(model, model.inputs[0].name)->Describe()}});
}

}  // namespace opserve::rest
