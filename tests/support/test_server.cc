#include "tests/support/test_server.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/status_macros.h"

namespace opserve::testing {
namespace {

constexpr int kStartTimeoutMs = 120'000;  // Warming a model can build many programs.

std::string ServerBinary() {
  if (const char* path = std::getenv("OPSERVE_SERVER_BINARY")) return path;
  std::error_code ignored;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return (program.parent_path() / "../../bin/opserved").lexically_normal();
}

std::string NameOf(const std::string& flag) { return flag.substr(0, flag.find('=')); }

void AddUnlessGiven(std::vector<std::string>& flags, const std::string& flag) {
  if (std::ranges::find(flags, NameOf(flag), NameOf) == flags.end()) flags.push_back(flag);
}

pid_t Spawn(std::vector<std::string> words, int output, int log) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t parent = getpid();
  const pid_t child = vfork();  // NOLINT: fork would run gRPC's handlers and copy page tables.
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent && dup2(output, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0) {
      execv(arguments[0], arguments.data());
    }
    _exit(127);
  }
  return child;
}

// Empty at the end of the file, or after the timeout.
std::string ReadLine(int file) {
  std::string line;
  pollfd readable{.fd = file, .events = POLLIN, .revents = 0};
  char next = 0;
  while (poll(&readable, 1, kStartTimeoutMs) == 1 && read(file, &next, 1) == 1) {
    if (next == '\n') return line;
    line += next;
  }
  return "";
}

}  // namespace

TestServer::TestServer(std::vector<std::string> flags)
    : flags_(std::move(flags)), log_(memfd_create("opserved.log", MFD_CLOEXEC)) {
  if (const char* extra = std::getenv("OPSERVE_TEST_SERVER_FLAGS")) {
    for (const absl::string_view flag : absl::StrSplit(extra, ' ', absl::SkipEmpty())) {
      AddUnlessGiven(flags_, std::string(flag));
    }
  }
  AddUnlessGiven(flags_, "--listen=127.0.0.1:0");
}

absl::StatusOr<std::unique_ptr<TestServer>> TestServer::Start(std::vector<std::string> flags) {
  std::unique_ptr<TestServer> server(new TestServer(std::move(flags)));
  RETURN_IF_ERROR(server->Launch());
  server->client_ = std::make_unique<Client>(server->NewClient());
  return server;
}

TestServer::~TestServer() {
  client_.reset();
  Kill();
  close(log_);
}

absl::Status TestServer::Launch() {
  std::vector<std::string> words = flags_;
  words.insert(words.begin(), ServerBinary());
  std::array<int, 2> ends{};
  if (log_ < 0 || pipe2(ends.data(), O_CLOEXEC) != 0) return absl::InternalError("out of files");
  output_ = ends[0];
  pid_ = Spawn(words, ends[1], log_);
  close(ends[1]);

  const std::string line = ReadLine(output_);
  absl::string_view rest = line;
  if (!absl::ConsumePrefix(&rest, "opserved listening on ") || !absl::ConsumeSuffix(&rest, ")")) {
    // One that has closed its output is about to exit by itself, with a code worth having.
    pollfd closed{.fd = output_, .events = 0, .revents = 0};
    if (poll(&closed, 1, 0) != 1) Signal(SIGKILL);
    const int code = Wait();
    return absl::UnavailableError(
        absl::StrCat(words[0], " did not start (exit code ", code, "): ", line, Log()));
  }
  const std::pair<std::string, std::string> parts = absl::StrSplit(rest, absl::MaxSplits(" (", 1));
  address_ = parts.first;
  device_ = parts.second;
  return absl::OkStatus();
}

Client TestServer::NewClient(ClientOptions options) const {
  return Client::Connect(address_, std::move(options)).value();
}

absl::StatusOr<int64_t> TestServer::Count(const std::string& name) const {
  ASSIGN_OR_RETURN(const ServerInfo info, client_->GetInfo());
  const auto found = info.counts.find(name);
  if (found == info.counts.end()) return absl::NotFoundError("the server has no count " + name);
  return found->second;
}

std::string TestServer::Log() const {
  std::string log;
  std::array<char, 4096> block{};
  while (true) {
    const ssize_t size = pread(log_, block.data(), block.size(), std::ssize(log));
    if (size <= 0) return log;
    log.append(block.data(), size);
  }
}

void TestServer::Signal(int signal) const {
  if (pid_ <= 0) return;
  kill(pid_, signal);
  // So that the test can rely on it.
  siginfo_t stopped{};
  if (signal == SIGSTOP) waitid(P_PID, pid_, &stopped, WSTOPPED | WEXITED | WNOWAIT);
}

int TestServer::Wait() {
  int status = 0;
  if (pid_ > 0 && waitpid(pid_, &status, 0) == pid_) {
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  pid_ = -1;
  if (output_ >= 0) close(std::exchange(output_, -1));
  return exit_code_;
}

int TestServer::Stop() {
  Signal(SIGTERM);
  return Wait();
}

void TestServer::Kill() {
  Signal(SIGKILL);
  Wait();
}

absl::Status TestServer::Restart() {
  Kill();
  *std::ranges::find(flags_, "--listen", NameOf) = "--listen=" + address_;
  return Launch();
}

}  // namespace opserve::testing
