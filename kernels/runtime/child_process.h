// A second copy of this program, and the messages that the two exchange.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace opserve {

using Fields = std::vector<std::string>;

// For one thread at a time. Destroying it kills the process.
class ChildProcess {
 public:
  // Runs this program with `flag` as its only argument. FAILED_PRECONDITION if it never can.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(const char* flag);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  // False if it has died since its last answer.
  bool alive() const;

  // DEADLINE_EXCEEDED after `limit`. If the child dies, ABORTED says how, with what it last
  // printed.
  absl::StatusOr<Fields> Ask(const Fields& question, std::chrono::seconds limit);

 private:
  ChildProcess() = default;
  std::string Stop();

  pid_t id_ = -1;
  int socket_ = -1;
  int output_ = -1;  // A file in memory, for its stdout and stderr.
};

// The child's side: answers each question. The process ends with its parent, even inside `answer`.
[[noreturn]] void AnswerParent(const std::function<Fields(const Fields&)>& answer);

}  // namespace opserve
