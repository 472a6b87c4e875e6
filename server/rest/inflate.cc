#include "server/rest/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "core/status_macros.h"

namespace opserve::rest {

absl::StatusOr<Bytes> Inflate(const Bytes& body,
                              const std::function<absl::Status(int64_t)>& reserve) {
  constexpr int kEitherFormat = MAX_WBITS + 32;
  z_stream stream{};
  if (inflateInit2(&stream, kEitherFormat) != Z_OK)
    return absl::ResourceExhaustedError("no memory to inflate the body");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(body.data());
  stream.avail_in = body.size();
  std::string plain;
  std::array<char, 32 << 10> part{};
  for (int state = Z_OK; state != Z_STREAM_END || stream.avail_in > 0;) {
    if (state == Z_STREAM_END) inflateReset(&stream);  // A gzip file may have several members.
    stream.next_out = reinterpret_cast<Bytef*>(part.data());
    stream.avail_out = part.size();
    state = inflate(&stream, Z_NO_FLUSH);
    if (state != Z_OK && state != Z_STREAM_END) {
      return Invalid("the body cannot be inflated: ",
                     stream.msg != nullptr ? stream.msg : "it ends too soon");
    }
    const size_t size = part.size() - stream.avail_out;
    RETURN_IF_ERROR(reserve(static_cast<int64_t>(size)));
    plain.append(part.data(), size);
  }
  return Bytes::Own(std::move(plain));
}

}  // namespace opserve::rest
