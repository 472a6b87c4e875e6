#include "server/rpc/incoming.h"

#include <grpcpp/support/slice.h>
#include <zlib.h>

#include <array>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "core/status_macros.h"
#include "opserve/errors.h"

namespace opserve {
namespace {

// Inflates gzip or deflate into `window`, from its start again each time that it is full, until
// the message ends or at least `enough` bytes have come out. Gives their number.
absl::StatusOr<int64_t> InflateThrough(const grpc::ByteBuffer& message, std::span<uint8_t> window,
                                       int64_t enough) {
  constexpr int kEitherHeader = 32;
  std::vector<grpc::Slice> slices;
  z_stream stream{};
  if (!message.Dump(&slices).ok() || inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) {
    return absl::InternalError("zlib could not start on the message");
  }
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  auto next = slices.begin();
  int state = Z_OK;
  while (state == Z_OK) {
    if (std::cmp_greater_equal(stream.total_out, enough)) return stream.total_out;
    for (; stream.avail_in == 0 && next != slices.end(); ++next) {
      stream.next_in = const_cast<uint8_t*>(next->begin());
      stream.avail_in = static_cast<uInt>(next->size());
    }
    if (stream.avail_out == 0) {
      stream.next_out = window.data();
      stream.avail_out = static_cast<uInt>(window.size());
    }
    state = inflate(&stream, Z_NO_FLUSH);
  }
  if (state == Z_STREAM_END && stream.total_in == message.Length()) return stream.total_out;
  const char* const cause = state == Z_STREAM_END ? "bytes follow its end" : "it ends too soon";
  return Invalid("the compressed message is damaged: ", stream.msg != nullptr ? stream.msg : cause);
}

}  // namespace

absl::StatusOr<int64_t> Incoming::Measure(int64_t most) const {
  const auto sent = static_cast<int64_t>(bytes_.Length());
  if (!compressed_ || sent == 0 || sent > most) return sent;
  std::array<uint8_t, 64 << 10> discarded;
  return InflateThrough(bytes_, discarded, most + 1);
}

absl::Status Incoming::Inflate(int64_t size) {
  if (!compressed_) return absl::OkStatus();
  const grpc::Slice room(static_cast<size_t>(size));
  ASSIGN_OR_RETURN(const int64_t filled,
                   InflateThrough(bytes_, {const_cast<uint8_t*>(room.begin()), room.size()}, size));
  const grpc::Slice plain = room.sub(0, filled);
  grpc::ByteBuffer(&plain, 1).Swap(&bytes_);
  compressed_ = false;
  return absl::OkStatus();
}

absl::Status Incoming::InflateSmall() {
  if (!compressed_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t size, Measure(kSmallBytes));
  if (size <= kSmallBytes) return Inflate(size);
  return WithReason(
      absl::ResourceExhaustedError("a compressed request with no tensors is over 64 KiB"),
      Reason::kLimitExceeded);
}

void Incoming::Swap(Incoming& other) {
  bytes_.Swap(&other.bytes_);
  std::swap(compressed_, other.compressed_);
}

}  // namespace opserve
