#include "tests/integration/fixture.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <random>
#include <stdexcept>

namespace opserve {

void PrintTo(const Tensor& tensor, std::ostream* out) {
  const auto count = static_cast<int64_t>(tensor.bytes.size()) / SizeOf(tensor.spec.dtype);
  *out << ToString(tensor.spec) << " {";
  for (int64_t i = 0; i < std::min<int64_t>(count, 16); ++i) {
    *out << (i > 0 ? ", " : "") << ToString(tensor.At(i));
  }
  *out << (count > 16 ? ", ...}" : "}");
}

namespace testing {

TestServer& ServerTest::StartServer(std::vector<std::string> flags) {
  server_.reset();
  absl::StatusOr<std::unique_ptr<TestServer>> started = TestServer::Start(std::move(flags));
  // GoogleTest has no other way to end a test from a function that returns a value.
  if (!started.ok()) throw std::runtime_error(started.status().ToString());
  server_ = *std::move(started);
  return *server_;
}

int64_t ServerTest::Count(const std::string& name) {
  const absl::StatusOr<int64_t> count = server().Count(name);
  EXPECT_OK(count);
  return count.value_or(-1);
}

void ServerTest::TearDown() {
  if (!server_) return;
  if (server_->pid() > 0) {
    server_->Kill();
    EXPECT_THAT(server_->Wait(), ::testing::AnyOf(0, 128 + SIGKILL)) << "The server crashed";
  }
  if (HasFailure()) std::cerr << "The server's log:\n" << server_->Log();
}

Tensor RandomTensor(DType dtype, Shape shape, uint32_t seed) {
  TensorSpec spec{dtype, std::move(shape)};
  std::vector<std::byte> bytes(spec.bytes());
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> real(-1, 1);
  const size_t step = IsInteger(dtype) ? sizeof(uint64_t) : SizeOf(dtype);
  for (size_t i = 0; i < bytes.size(); i += step) {
    uint64_t bits = IsFloat(dtype) ? *EncodeScalar(real(random), dtype) : random();
    if (dtype == DType::kBool) bits &= 1;
    std::memcpy(&bytes[i], &bits, std::min(step, bytes.size() - i));
  }
  return {std::move(spec), Bytes::Own(std::move(bytes))};
}

}  // namespace testing
}  // namespace opserve
