#include "kernels/runtime/child_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <span>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace opserve {
namespace {

using Deadline = std::chrono::steady_clock::time_point;

// Moves all of `bytes` with send or recv. False if the other end has gone, or time has run out.
template <class Byte, class Move>
bool MoveAll(int socket, short event, std::span<Byte> bytes, Deadline deadline, Move move) {
  while (!bytes.empty()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    pollfd wanted{socket, event, 0};
    if (poll(&wanted, 1, deadline == Deadline::max() ? -1 : 100) <= 0) continue;
    const ssize_t count = move(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return false;
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return true;
}

// A message is the number of its fields, and then each one's length and bytes.
bool SendFields(int socket, const Fields& fields, Deadline deadline) {
  std::string message;
  const auto add = [&](size_t count) {
    message.append(reinterpret_cast<const char*>(&count), sizeof count);
  };
  add(fields.size());
  for (const std::string& field : fields) {
    add(field.size());
    message += field;
  }
  return MoveAll(socket, POLLOUT, std::span<const char>(message), deadline, send);
}

std::optional<Fields> ReceiveFields(int socket, Deadline deadline) {
  const auto fill = [&](auto values) {
    return MoveAll(socket, POLLIN, std::as_writable_bytes(values), deadline, recv);
  };
  size_t count = 0;
  if (!fill(std::span(&count, 1))) return std::nullopt;
  Fields fields(count);
  for (std::string& field : fields) {
    if (!fill(std::span(&count, 1))) return std::nullopt;
    field.resize(count);
    if (!fill(std::span(field))) return std::nullopt;
  }
  return fields;
}

absl::Status CannotStart(int error) {
  const bool passing = error == EMFILE || error == ENFILE || error == EAGAIN || error == ENOMEM;
  return {passing ? absl::StatusCode::kInternal : absl::StatusCode::kFailedPrecondition,
          absl::StrCat("cannot start a process: ", std::generic_category().message(error))};
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(const char* flag) {
  std::unique_ptr<ChildProcess> child(new ChildProcess);
  child->output_ = memfd_create("output", MFD_CLOEXEC);
  std::array<int, 2> ends{};
  if (child->output_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return CannotStart(errno);
  }
  child->socket_ = ends[0];
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, child->output_, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, child->output_, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  const std::array<char*, 3> words{program_invocation_name, const_cast<char*>(flag), nullptr};
  // This link leads to the running program even after an upgrade has replaced its file.
  const int error =
      posix_spawn(&child->id_, "/proc/self/exe", &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  if (error == 0) return child;
  child->id_ = -1;
  return CannotStart(error);
}

ChildProcess::~ChildProcess() {
  if (id_ > 0) Stop();
  if (socket_ >= 0) close(socket_);
  if (output_ >= 0) close(output_);
}

bool ChildProcess::alive() const {
  pollfd closed{socket_, POLLRDHUP, 0};
  return id_ > 0 && poll(&closed, 1, 0) == 0;
}

absl::StatusOr<Fields> ChildProcess::Ask(const Fields& question, std::chrono::seconds limit) {
  const Deadline deadline = std::chrono::steady_clock::now() + limit;
  if (ftruncate(output_, 0) == 0) lseek(output_, 0, SEEK_SET);
  if (SendFields(socket_, question, deadline)) {
    if (std::optional<Fields> answer = ReceiveFields(socket_, deadline)) return *std::move(answer);
  }
  const bool late = std::chrono::steady_clock::now() >= deadline;
  const std::string end = Stop();
  if (late) return absl::DeadlineExceededError("no answer came in time");
  // The cause comes first, and a backtrace may follow it.
  std::string printed(500, '\0');
  printed.resize(std::max<ssize_t>(pread(output_, printed.data(), printed.size(), 0), 0));
  std::ranges::replace_if(printed, std::not_fn(absl::ascii_isprint), ' ');
  absl::RemoveExtraAsciiWhitespace(&printed);
  return absl::AbortedError(absl::StrCat(end, printed.empty() ? "" : ": ", printed));
}

// Says how the process ended.
std::string ChildProcess::Stop() {
  int status = 0;
  kill(id_, SIGKILL);
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = -1;
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                             : absl::StrCat("exit status ", WEXITSTATUS(status));
}

void AnswerParent(const std::function<Fields(const Fields&)>& answer) {
  prctl(PR_SET_NAME, program_invocation_short_name);
  const rlimit no_core{};  // Callers can repeat a crash.
  setrlimit(RLIMIT_CORE, &no_core);
  std::thread([] {
    for (pollfd closed{STDIN_FILENO, POLLRDHUP, 0}; poll(&closed, 1, -1) <= 0;) continue;
    std::_Exit(EXIT_SUCCESS);
  }).detach();
  while (const std::optional<Fields> question = ReceiveFields(STDIN_FILENO, Deadline::max())) {
    SendFields(STDIN_FILENO, answer(*question), Deadline::max());
  }
  std::_Exit(EXIT_SUCCESS);
}

}  // namespace opserve
