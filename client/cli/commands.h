// The commands that are not computations.
#pragma once

#include <vector>

#include "client/cli/command.h"
#include "client/cli/computation.h"

namespace opserve::cli {

// It has a subcommand for each of `kinds`.
Command BenchCommand(const std::vector<ComputationKind>& kinds);

Command ProfileCommand();
Command InfoCommand();
Command HealthCommand();
Command StoreCommand();
Command ModelsCommand();
Command LoadCommand();
Command UnloadCommand();

// These need no server.
Command CompareCommand();
Command ShowCommand();

}  // namespace opserve::cli
