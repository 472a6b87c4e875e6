// A real opserved on a free loopback port, for the length of a test.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "opserve/client.h"

namespace opserve::testing {

// The program is $OPSERVE_SERVER_BINARY, or else ../../bin/opserved from the test program's folder.
// It gets the flags in $OPSERVE_TEST_SERVER_FLAGS (separated by spaces), except those that a test
// gives too. It dies with this object, or with the thread that started it.
class TestServer {
 public:
  // Waits until the server is ready. If it exits instead, the error holds its code and its log.
  // Unless `flags` has --listen, it listens on 127.0.0.1.
  static absl::StatusOr<std::unique_ptr<TestServer>> Start(std::vector<std::string> flags = {});

  TestServer(const TestServer&) = delete;
  TestServer& operator=(const TestServer&) = delete;
  ~TestServer();

  const std::string& address() const { return address_; }
  const std::string& device() const { return device_; }
  pid_t pid() const { return pid_; }

  // A client that lives as long as this object, and one with a connection of its own.
  const Client& client() const { return *client_; }
  Client NewClient(ClientOptions options = {}) const;

  // One of GetInfo's counts. Fails if there is none of that name.
  absl::StatusOr<int64_t> Count(const std::string& name) const;

  // All that the server has written to stderr.
  std::string Log() const;

  void Signal(int signal) const;
  int Wait();   // Until it exits. Gives its exit code, or 128 + the signal that ended it.
  int Stop();   // SIGTERM, then Wait.
  void Kill();  // SIGKILL, then Wait.

  // Kills the server if it runs, and starts another on the same address.
  absl::Status Restart();

 private:
  explicit TestServer(std::vector<std::string> flags);
  absl::Status Launch();

  std::vector<std::string> flags_;
  std::string address_;
  std::string device_;
  pid_t pid_ = -1;
  int exit_code_ = 0;
  int log_ = -1;     // A file in memory that receives stderr.
  int output_ = -1;  // A pipe from stdout.
  std::unique_ptr<Client> client_;
};

}  // namespace opserve::testing
