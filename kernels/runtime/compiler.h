// Builds programs in child processes. A driver's compiler can crash or hang, and PoCL's stalls
// every queue of its own process while it works.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/runtime/discovery.h"

namespace opserve {

struct BuildOrder;
class ChildProcess;

// A program that uses Compiler calls this first in main. In a child, it never returns.
void CompileIfChild(int argc, char** argv);

// Thread-safe. A child starts when every other is busy, and stays for later builds.
class Compiler {
 public:
  Compiler(const DeviceInfo& device, std::chrono::seconds limit);
  ~Compiler();

  // As CompileAndTry, and INTERNAL after a crash or after the time limit. FAILED_PRECONDITION says
  // that no child can work, as on a GPU that serves only one process at a time.
  absl::StatusOr<std::string> Compile(const BuildOrder& order);

 private:
  absl::StatusOr<std::unique_ptr<ChildProcess>> TakeChild();

  const std::string device_;
  const std::chrono::seconds limit_;
  std::mutex mutex_;  // Guards idle_.
  std::vector<std::unique_ptr<ChildProcess>> idle_;
};

}  // namespace opserve
