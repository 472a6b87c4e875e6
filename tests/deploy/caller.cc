// Usage: caller ADDRESS retry|never
//
// Calls with stored weights from a few threads, until standard input closes or five minutes pass.
// Then prints how many calls it made, and the first failure.

#include <poll.h>

#include <atomic>
#include <iostream>
#include <thread>

#include "opserve/client.h"

namespace {

opserve::Tensor Single(int value) {
  return opserve::Tensor::Of<float>({1, 1}, {static_cast<float>(value)});
}

// Until `stop`, or the first failure.
absl::Status Call(const opserve::Client& client, const opserve::StoredTensor& three,
                  const std::stop_token& stop, std::atomic<int>& calls) {
  for (int i = 0; !stop.stop_requested(); ++i, ++calls) {
    const absl::StatusOr<opserve::Tensor> y = client.PointwiseConv(Single(i), three);
    if (!y.ok()) return y.status();
    if (*y != Single(3 * i)) return absl::InternalError("a wrong result");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return absl::OkStatus();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const bool retry = std::string_view(argv[2]) == "retry";
  const opserve::Client client = opserve::Client::Connect(argv[1], {.retry = retry}).value();
  const opserve::StoredTensor three = client.Store(Single(3)).value();
  std::vector<absl::Status> outcomes(3);
  std::atomic<int> calls = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(outcomes.size());
    for (absl::Status& outcome : outcomes) {
      threads.emplace_back(
          [&](const std::stop_token& stop) { outcome = Call(client, three, stop, calls); });
    }
    std::cout << "calling\n" << std::flush;
    pollfd input{.fd = 0, .events = POLLIN, .revents = 0};
    poll(&input, 1, 300'000);
  }
  absl::Status first;
  for (const absl::Status& outcome : outcomes) first.Update(outcome);
  std::cout << calls << " calls, " << (first.ok() ? "no failures" : first.ToString()) << '\n';
}
