#include "core/text.h"
#include "opserve/v1/model.pb.h"
#include "server/native/control.h"
#include "wire/methods.h"

namespace opserve {
namespace {

void DescribePort(const Port& port, const ImageInput* images, v1::ModelTensor& message) {
  message.set_name(port.name);
  wire::EncodeSpec(port.spec, message);
  if (port.layout) {
    message.set_layout(port.layout == Layout::kNchw ? v1::LAYOUT_NCHW : v1::LAYOUT_NHWC);
  }
  if (images == nullptr) return;
  message.set_image_recipe(images->Describe());
  message.set_image_recipe_assumed(images->assumed());
}

absl::Status GetModel(Service& service, Call& call, const v1::GetModelRequest& request) {
  ASSIGN_OR_RETURN(const ModelPtr model, service.models().Find(request.name(), request.version()));
  v1::GetModelResponse response;
  response.set_name(request.name());
  response.set_version(model->version);
  response.set_description(model->description);
  if (model->format == ModelPlace::Format::kOnnx) response.set_format("onnx");
  if (model->format == ModelPlace::Format::kTflite) response.set_format("tflite");
  for (const Port& port : model->inputs)
    DescribePort(port, ImagesOf(*model, port.name), *response.add_inputs());
  for (const Port& port : model->outputs) DescribePort(port, nullptr, *response.add_outputs());
  for (const std::string& label : model->labels) response.add_labels(label);
  return Reply(call, response);
}

absl::Status ListStates(Service& service, Call& call, const v1::ListModelsRequest&) {
  v1::ListModelsResponse response;
  for (const ModelState& state : service.lifecycle().Index()) {
    v1::ListModelsResponse::Entry& entry = *response.add_models();
    entry.set_name(AsUtf8(state.name));
    entry.set_version(state.version);
    entry.set_ready(state.ready);
    entry.set_problem(AsUtf8(state.problem.message()));
  }
  return Reply(call, response);
}

absl::Status LoadModel(Service& service, Call& call, const v1::LoadModelRequest& request) {
  RETURN_IF_ERROR(service.CheckControl(call.caller()));
  service.lifecycle().Load(request.name(), EmptyReplyTo(call));
  return absl::OkStatus();
}

absl::Status UnloadModel(Service& service, Call& call, const v1::UnloadModelRequest& request) {
  RETURN_IF_ERROR(service.CheckControl(call.caller()));
  service.lifecycle().Unload(request.name(), EmptyReplyTo(call));
  return absl::OkStatus();
}

}  // namespace

MethodTable ModelMethods(Service& service) {
  return {{wire::kGetModel, Control(service, GetModel)},
          {wire::kListModels, Control(service, ListStates)},
          {wire::kLoadModel, Control(service, LoadModel)},
          {wire::kUnloadModel, Control(service, UnloadModel)}};
}

}  // namespace opserve
