#include "wire/chunks.h"

#include <algorithm>

#include "core/printable.h"
#include "core/status_macros.h"

namespace opserve::wire {

std::vector<Bytes> SplitIntoChunks(const Bytes& bytes, size_t max_message_bytes) {
  constexpr size_t kFraming = 8;  // A tag and a length.
  constexpr size_t kLargest = 2 << 20;
  const size_t size = std::clamp(max_message_bytes, kFraming + 1, kLargest + kFraming) - kFraming;
  std::vector<Bytes> chunks;
  for (size_t offset = 0; offset < bytes.size(); offset += size) {
    chunks.push_back(bytes.Slice(offset, std::min(size, bytes.size() - offset)));
  }
  return chunks;
}

void ChunkAssembler::Expect(std::string name, std::span<std::byte> destination) {
  if (!destination.empty()) tensors_.push_back({std::move(name), destination});
}

absl::Status ChunkAssembler::Add(const Payload& chunk) {
  if (chunk.size() == 0) return Invalid("each message after the first must hold a chunk of bytes");
  if (done()) return Invalid("a chunk came after all chunked tensors were complete");
  Expected& tensor = tensors_[next_];
  if (chunk.size() > tensor.unfilled.size()) {
    return Invalid("a chunk of ", chunk.size(), " bytes came, but ", Printable(tensor.name),
                   " lacks only ", tensor.unfilled.size(), "; no chunk may span two tensors");
  }
  chunk.CopyTo(tensor.unfilled.data());
  tensor.unfilled = tensor.unfilled.subspan(chunk.size());
  if (tensor.unfilled.empty()) ++next_;
  return absl::OkStatus();
}

absl::Status ChunkAssembler::Finish() const {
  if (done()) return absl::OkStatus();
  const Expected& tensor = tensors_[next_];
  return Invalid("the chunks ended while ", Printable(tensor.name), " still lacked ",
                 tensor.unfilled.size(), " bytes");
}

}  // namespace opserve::wire
