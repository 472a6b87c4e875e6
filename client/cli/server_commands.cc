// `opserve info`, `health` and `store`.
#include <iostream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/connect.h"
#include "client/cli/operand.h"

namespace opserve::cli {
namespace {

void PrintTable(absl::string_view title, const std::map<std::string, int64_t>& rows) {
  std::cout << title << ":\n";
  for (const auto& [name, value] : rows) std::cout << absl::StrFormat("  %-28s %d\n", name, value);
}

absl::Status PrintServer(const Client& client) {
  ASSIGN_OR_RETURN(const ServerInfo info, client.GetInfo());
  std::cout << "opserved " << info.version << " at " << client.address() << '\n';
  for (const ServerInfo::Device& device : info.devices) {
    std::cout << absl::StrFormat(
        "device %d: %s (%s)\n  %s, driver %s\n  %d compute units, %d MiB, %s\n", device.index,
        device.name, device.kind, device.platform, device.driver_version, device.compute_units,
        device.memory_bytes >> 20, device.f64 ? "f64" : "no f64");
  }
  std::cout << "models: " << (info.models.empty() ? "none" : absl::StrJoin(info.models, ", "))
            << '\n';
  PrintTable("limits", info.limits);
  PrintTable("counts", info.counts);
  return absl::OkStatus();
}

void PrintPorts(absl::string_view role, const std::vector<ModelInfo::Port>& ports) {
  for (const ModelInfo::Port& port : ports) {
    std::cout << "  " << role << ' ' << port.name << ": " << ToString(port.spec)
              << (port.layout ? absl::StrCat(" ", Name(*port.layout)) : "") << '\n';
    if (!port.image_recipe.empty()) std::cout << "    images: " << port.image_recipe << '\n';
  }
}

absl::Status PrintModel(const Client& client, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const ModelInfo model, client.GetModelVersion(arguments.Text("model"),
                                                                 arguments.Text("model_version")));
  std::cout << model.name << (model.description.empty() ? "" : ": ") << model.description << '\n';
  PrintPorts("input", model.inputs);
  PrintPorts("output", model.outputs);
  if (!model.labels.empty()) std::cout << "  " << model.labels.size() << " labels\n";
  return absl::OkStatus();
}

absl::Status Info(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  return arguments.Has("model") ? PrintModel(client, arguments) : PrintServer(client);
}

absl::Status Health(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  RETURN_IF_ERROR(client.CheckHealth());
  std::cout << "serving\n";
  return absl::OkStatus();
}

absl::Status Store(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const TensorFile file,
                   ReadQuantizedOperand(arguments.Text("x"), arguments, "x"));
  ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  ASSIGN_OR_RETURN(const StoredTensor stored, client.Store(file.tensor));
  std::cout << stored.id() << '\n';
  return absl::OkStatus();
}

}  // namespace

Command InfoCommand() {
  return Command{.name = "info",
                 .summary = "Print the server's devices, models, limits and counts",
                 .examples = {"info", "info mobilenet --server=unix:/run/opserve.sock"},
                 .parameters = {{.name = "model",
                                 .help = "Describe this model instead",
                                 .kind = Parameter::Kind::kPositional},
                                ModelVersionFlag()},
                 .run = Info}
      .Add(ServerFlags());
}

Command HealthCommand() {
  return {.name = "health",
          .summary = "Succeed if the server is serving",
          .examples = {"health --timeout=2"},
          .parameters = ServerFlags(),
          .run = Health};
}

Command StoreCommand() {
  return Command{
      .name = "store",
      .summary = "Upload a tensor for later calls, and print its id",
      .examples = {"store w.npy", "depthwise-conv x.npy --weights=w.npy --stored-weights"},
      .parameters = {Positional("x", "A .npy file or a picture")},
      .run = Store}
      .Add(QuantizationFlags("x"))
      .Add(ServerFlags());
}

}  // namespace opserve::cli
