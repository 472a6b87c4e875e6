// A data race on purpose. With the options that keep ThreadSanitizer quiet about gRPC, it must
// still report this, or its silence about the server would mean nothing.

#include <thread>

int main() {
  volatile int shared = 0;
  std::thread other([&] { shared = 1; });
  shared = 2;
  other.join();
  return shared > 0 ? 0 : 1;
}
