// `opserve models`, `load` and `unload`.
#include <iostream>

#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "core/status_macros.h"

namespace opserve::cli {
namespace {

// With an empty `name`, those of all models.
absl::Status PrintStates(const Client& client, const std::string& name) {
  ASSIGN_OR_RETURN(std::vector<ModelStatus> models, client.ListModels());
  std::erase_if(models,
                [&](const ModelStatus& model) { return !name.empty() && model.name != name; });
  size_t width = 5;
  for (const ModelStatus& model : models) width = std::max(width, model.name.size());
  std::cout << absl::StrFormat("%-*s  version  state\n", width, "model");
  for (const ModelStatus& model : models) {
    const char* const state = !model.ready            ? ""
                              : model.problem.empty() ? "ready"
                                                      : "ready, from earlier files: ";
    std::cout << absl::StrFormat("%-*s  %-7s  %s%s\n", width, model.name, model.version, state,
                                 model.problem);
  }
  return absl::OkStatus();
}

absl::Status ListModels(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  return PrintStates(client, "");
}

absl::Status LoadModel(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  CallOptions call;
  if (!arguments.Has("timeout")) call.timeout = std::chrono::hours(1);  // It may have to compile.
  RETURN_IF_ERROR(client.LoadModel(arguments.Text("model"), call));
  return PrintStates(client, arguments.Text("model"));
}

absl::Status UnloadModel(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  RETURN_IF_ERROR(client.UnloadModel(arguments.Text("model")));
  std::cout << "unloaded " << arguments.Text("model") << '\n';
  return absl::OkStatus();
}

}  // namespace

Command ModelsCommand() {
  return {.name = "models",
          .summary = "List each version of the server's models, with its state",
          .examples = {"models"},
          .parameters = ServerFlags(),
          .run = ListModels};
}

Command LoadCommand() {
  return Command{
      .name = "load",
      .summary = "Load a model, or its changed files (opserved --model_control=explicit)",
      .examples = {"load resnet50"},
      .parameters = {Positional("model", "Its name in the server's folder")},
      .run = LoadModel}
      .Add(ServerFlags());
}

Command UnloadCommand() {
  return Command{.name = "unload",
                 .summary = "Stop serving a model (opserved --model_control=explicit)",
                 .examples = {"unload resnet50"},
                 .parameters = {Positional("model", "Its name")},
                 .run = UnloadModel}
      .Add(ServerFlags());
}

}  // namespace opserve::cli
