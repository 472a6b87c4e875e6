// A message as its caller sent it, which may be compressed.
#pragma once

#include <grpc/byte_buffer.h>
#include <grpcpp/support/byte_buffer.h>

#include <cstdint>

#include "absl/status/statusor.h"

namespace opserve {

// A kilobyte of gzip can hold a megabyte, and gRPC would inflate all of it before anyone could
// refuse. So a message is measured first, and gets memory only once its size has been allowed.
class Incoming {
 public:
  // What a call that brings no work may inflate to, since no admission counts it.
  static constexpr int64_t kSmallBytes = 64 << 10;

  bool compressed() const { return compressed_; }

  // The message, unless it is still compressed.
  const grpc::ByteBuffer& bytes() const { return bytes_; }

  // The size once inflated, or some number above `most` if it is larger. Its memory is fixed, and
  // its time is bounded by `most`. A damaged message gives INVALID_ARGUMENT.
  absl::StatusOr<int64_t> Measure(int64_t most) const;

  // Replaces a compressed message with its first `size` bytes, or all if it has fewer.
  absl::Status Inflate(int64_t size);

  // Measures and inflates. Refuses a compressed message that holds more than kSmallBytes.
  absl::Status InflateSmall();

  void Swap(Incoming& other);

 private:
  friend class grpc::SerializationTraits<Incoming>;

  grpc::ByteBuffer bytes_;
  bool compressed_ = false;
};

}  // namespace opserve

// Only gRPC's C buffer tells whether a message is compressed, and only this hook is given that.
template <>
class grpc::SerializationTraits<opserve::Incoming> {
 public:
  template <class BufferPointer>
  static Status Deserialize(BufferPointer buffer, opserve::Incoming* message) {
    const auto* const raw = static_cast<grpc_byte_buffer*>(buffer);
    message->compressed_ = raw->data.raw.compression != GRPC_COMPRESS_NONE;
    return SerializationTraits<ByteBuffer>::Deserialize(buffer, &message->bytes_);
  }
};
