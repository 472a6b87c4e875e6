// The fixture of tests that call a real server.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/status_matchers.h"
#include "tests/support/test_server.h"

namespace opserve::testing {

// Starts a server for each test that uses one. If it does not start, the test fails and ends.
class ServerTest : public ::testing::Test {
 protected:
  // Replaces the test's server, if it has one, by one with these flags.
  TestServer& StartServer(std::vector<std::string> flags = {});

  // The test's server, started with no flags if there is none yet.
  TestServer& server() { return server_ ? *server_ : StartServer(); }
  const Client& client() { return server().client(); }

  // One of GetInfo's counts.
  int64_t Count(const std::string& name);

  // Shows the server's log if the test failed, and fails it if the server crashed.
  void TearDown() override;

 private:
  std::unique_ptr<TestServer> server_;
};

// A tensor of seeded random bytes; for a float type, of values from -1 to 1.
Tensor RandomTensor(DType dtype, Shape shape, uint32_t seed = 1);

}  // namespace opserve::testing

namespace opserve {

// Shows a tensor's description and first elements in failed assertions.
void PrintTo(const Tensor& tensor, std::ostream* out);

}  // namespace opserve
