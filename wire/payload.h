// Tensor bytes on their way in or out of a message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "opserve/tensor.h"

namespace opserve::wire {

// Bytes that lie in pieces, usually gRPC's slices, which it keeps alive. Copies share the pieces.
class Payload {
 public:
  Payload() = default;
  explicit Payload(Bytes bytes) { Append(std::move(bytes)); }

  void Append(Bytes piece);
  void Append(const Payload& more);

  size_t size() const { return size_; }
  std::span<const Bytes> pieces() const { return {pieces_.data(), pieces_.size()}; }

  // Gathers the pieces into the size() bytes at `destination`.
  void CopyTo(std::byte* destination) const;

  // A copy on the heap, aligned for any element type, that keeps no piece alive.
  Bytes Copy() const;

 private:
  absl::InlinedVector<Bytes, 1> pieces_;
  size_t size_ = 0;
};

// Below this size, copying bytes costs less than holding them apart from their message.
inline constexpr size_t kCopiedBelow = 16 << 10;

// The contents of one message's `bytes` fields, held apart from the message so that protobuf never
// copies them. Such a field holds a ticket instead. See wire/framing.h.
class Payloads {
 public:
  static constexpr size_t kTicketSize = sizeof(uint32_t);

  // To send: message.set_data(payloads.Attach(bytes)). It gives a ticket, or a few bytes
  // themselves. Once one field of a message is set this way, all of its `bytes` fields must be.
  std::string Attach(Payload payload);
  std::string Attach(Bytes bytes) { return Attach(Payload(std::move(bytes))); }

  // Like Attach, but with a ticket however few the bytes are.
  std::string Hold(Payload payload);

  // To receive: payloads.Get(message.data()). A field with no ticket, as in a message that protobuf
  // itself has parsed, holds its own contents, and this copies them.
  Payload Get(const std::string& field) const;

  bool empty() const { return attached_.empty(); }

  // What `ticket` stands for, or null if it is no ticket.
  const Payload* Find(const std::string& ticket) const;

 private:
  std::vector<Payload> attached_;
};

}  // namespace opserve::wire
