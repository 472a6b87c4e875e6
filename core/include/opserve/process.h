// Settings of the whole process, which a library must leave to the program.
#pragma once

namespace opserve {

// Makes gRPC faster. opserved and the command line call it; call it first in main to match them.
//
// - The allocator keeps up to 64 MiB of free memory for each thread that had that much. gRPC
//   receives into small blocks, whose pages would otherwise be faulted in anew for each message.
// - Abseil stops looking for deadlocks. Debian's and Ubuntu's builds do that at every lock that
//   gRPC takes, under one lock for all threads.
void TuneProcess();

}  // namespace opserve
