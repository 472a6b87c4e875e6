#include "server/rpc/call.h"

#include <utility>

#include "wire/errors.h"

namespace opserve {

void Call::Read(std::function<void(grpc::ByteBuffer*)> then) {
  stream_.Read(&incoming_, new Tag([self = shared_from_this(), then = std::move(then)](bool ok) {
    grpc::ByteBuffer message;
    message.Swap(&self->incoming_);  // So that `then` can start the next read at once.
    then(ok ? &message : nullptr);
  }));
}

void Call::Write(const grpc::ByteBuffer& message, bool more, std::function<void(bool)> then) {
  grpc::WriteOptions options;
  // The first write carries the headers, and completes only once those have really been sent.
  if (std::exchange(has_written_, true) && more) options.set_buffer_hint();
  stream_.Write(
      message, options,
      new Tag([self = shared_from_this(), then = std::move(then)](bool ok) { then(ok); }));
}

void Call::Reply(const grpc::ByteBuffer& message) {
  stream_.WriteAndFinish(message, {}, grpc::Status::OK,
                         new Tag([self = shared_from_this()](bool) {}));
}

void Call::Finish(const absl::Status& status) {
  for (const auto& [key, value] : wire::TrailersOf(status))
    context_.AddTrailingMetadata(key, value);
  stream_.Finish({static_cast<grpc::StatusCode>(status.code()), std::string(status.message())},
                 new Tag([self = shared_from_this()](bool) {}));
}

std::chrono::steady_clock::time_point Call::deadline() const {
  constexpr auto kNever = std::chrono::hours(24 * 365);
  const auto left = context_.deadline() - std::chrono::system_clock::now();
  return left < kNever ? std::chrono::steady_clock::now() + left
                       : std::chrono::steady_clock::time_point::max();
}

}  // namespace opserve
