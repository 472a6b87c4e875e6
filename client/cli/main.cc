// opserve: the command line of opserved.
#include <cstdlib>

#include "client/cli/commands.h"
#include "opserve/process.h"

namespace opserve::cli {
namespace {

Command Program() {
  Command program{
      .name = "opserve",
      .summary =
          "Runs tensor operators on an opserved server. Reads .npy files and pictures: "
          "PNG, JPEG, BMP, GIF, TIFF and WebP.",
      .examples = {"convert photo.jpg --y-dtype=f32 -o x.npy",
                   "depthwise-conv x.npy --weights=w.npy --layout=nhwc --stride=2,2 -o y.npy",
                   "compare y.npy expected.npy --abs=1e-4", "run mobilenet photo.jpg",
                   "info --server=127.0.0.1:50051", "pad --help"}};
  std::vector<ComputationKind> kinds;
  for (const OperatorInfo& info : Operators()) kinds.push_back(OperatorComputation(info));
  kinds.push_back(PipelineComputation());
  for (const ComputationKind& kind : kinds) {
    program.subcommands.push_back(ComputationCommand(kind));
  }
  program.subcommands.insert(
      program.subcommands.end(),
      {StoreCommand(), BenchCommand(kinds), ProfileCommand(), InfoCommand(), ModelsCommand(),
       LoadCommand(), UnloadCommand(), HealthCommand(), ShowCommand(), CompareCommand()});
  return program;
}

}  // namespace
}  // namespace opserve::cli

int main(int argc, char** argv) {
  opserve::TuneProcess();
  // gRPC would print each failed handshake, beside the one line that explains it.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);  // NOLINT(concurrency-mt-unsafe)
  return opserve::cli::ParseAndRun(opserve::cli::Program(), {argv + 1, argv + argc});
}
