// The commands that are not jobs.
#pragma once

#include <vector>

#include "client/cli/command.h"
#include "client/cli/job.h"

namespace opserve::cli {

// It has a subcommand for each of `jobs`.
Command BenchCommand(const std::vector<JobKind>& jobs);

Command InfoCommand();
Command HealthCommand();
Command StoreCommand();

// These need no server.
Command CompareCommand();
Command ShowCommand();

}  // namespace opserve::cli
