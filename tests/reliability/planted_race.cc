// A data race on purpose. With the options that keep ThreadSanitizer quiet about gRPC, it must
// still report this, or its silence about the server would mean nothing.

#include <thread>

int main() {
  volatile int raced = 0;
  std::thread other([&] { raced = 1; });
  raced = 2;
  other.join();
  return raced > 0 ? 0 : 1;
}
