// What the tests of the server's behaviour share.
#pragma once

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "tests/integration/fixture.h"

namespace opserve::testing {

// With this, a batch runs only when it is full, so tests decide what is in it.
inline constexpr char kWaitForFullBatches[] = "--batch_delay_us=600000000";

// Waits until one of GetInfo's counts has a value. The limit only keeps a failure from hanging.
inline ::testing::AssertionResult Reaches(const TestServer& server, const std::string& name,
                                          int64_t value) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (true) {
    const absl::StatusOr<int64_t> count = server.Count(name);
    if (!count.ok()) return ::testing::AssertionFailure() << count.status();
    if (*count == value) return ::testing::AssertionSuccess();
    if (std::chrono::steady_clock::now() > end) {
      return ::testing::AssertionFailure() << name << " stays at " << *count;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

// Sends all requests at once, and waits for their answers.
inline std::vector<absl::StatusOr<Response>> RunTogether(const Client& client,
                                                         const std::vector<Request>& requests) {
  std::vector<std::future<absl::StatusOr<Response>>> pending;
  pending.reserve(requests.size());
  for (const Request& request : requests) pending.push_back(client.RunAsync(request));
  std::vector<absl::StatusOr<Response>> answers;
  answers.reserve(requests.size());
  for (auto& answer : pending) answers.push_back(answer.get());
  return answers;
}

// A request that launches a kernel, and whose answer is its input, of rank 1.
inline Request Copy(Input x) {
  return Request::Of(PadOptions{.before = {0}, .after = {0}}, {std::move(x)});
}

inline Tensor SomeBytes(int64_t count, uint32_t seed = 1) {
  return RandomTensor(DType::kU8, {count}, seed);
}

// A folder for the length of a test.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "opserve-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) ADD_FAILURE() << "cannot create " << name;
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace opserve::testing
