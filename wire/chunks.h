// The chunks of RunChunked, which follow the same rules in both directions.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "opserve/tensor.h"
#include "wire/payload.h"

namespace opserve::wire {

// Cuts one tensor's bytes into chunks whose messages stay within `max_message_bytes`, and within
// the 4 MiB that gRPC's clients accept by default. An empty tensor has none.
std::vector<Bytes> SplitIntoChunks(const Bytes& bytes, size_t max_message_bytes);

// Gathers chunks into the memory of the tensors that they belong to.
class ChunkAssembler {
 public:
  // Adds the next tensor that is marked `chunked`. Its memory must stay valid until done().
  void Expect(std::string name, std::span<std::byte> destination);

  // Refuses a chunk that is empty, spans two tensors or comes after the last.
  absl::Status Add(const Payload& chunk);

  bool done() const { return next_ == tensors_.size(); }

  // At the end of the stream: says what is missing, unless done().
  absl::Status Finish() const;

 private:
  struct Expected {
    std::string name;
    std::span<std::byte> unfilled;
  };
  std::vector<Expected> tensors_;
  size_t next_ = 0;
};

}  // namespace opserve::wire
