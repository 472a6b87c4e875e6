#include "server/http/connection.h"

#include <poll.h>

#include <boost/asio/post.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/status_macros.h"
#include "formats/file.h"
#include "server/http/tls_contexts.h"

namespace opserve {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;

constexpr size_t kReadBytes = 16 << 10;
constexpr size_t kMaxHeadBytes = 32 << 10;
// Longer than that of common balancers, so that they close first and lose no request.
constexpr std::chrono::seconds kIdleTime(620);
constexpr std::chrono::seconds kDiscardTime(5);
constexpr auto kNever = asio::steady_timer::time_point::max();

HttpHead HeadOf(const http::request_header<>& message) {
  HttpHead head;
  head.method = std::string(message.method_string());
  std::tie(head.path, head.query) = std::pair<std::string, std::string>(
      absl::StrSplit(std::string(message.target()), absl::MaxSplits('?', 1)));
  for (const auto& field : message) {
    head.headers.emplace(absl::AsciiStrToLower(std::string(field.name_string())), field.value());
  }
  return head;
}

std::string NameOfPeer(const Channel::Socket& socket) {
  boost::system::error_code gone;
  const asio::ip::tcp::endpoint peer = socket.remote_endpoint(gone);
  const bool v6 = peer.address().is_v6();
  return absl::StrCat(v6 ? "ipv6:[" : "ipv4:", peer.address().to_string(), v6 ? "]:" : ":",
                      peer.port());
}

}  // namespace

HttpConnection::HttpConnection(Channel::Socket socket, std::shared_ptr<asio::ssl::context> tls,
                               const Limits& limits, const HttpFrontEnd& front_end)
    : channel_(std::move(socket), std::move(tls)),
      limits_(limits),
      front_end_(front_end),
      peer_(NameOfPeer(channel_.socket())),
      finished_(channel_.socket().get_executor()),
      watchdog_(strand(), kNever) {}

asio::awaitable<void> HttpConnection::Serve(absl::Status admitted) {
  SetDeadline(admitted.ok() ? std::chrono::seconds(limits_.max_stall_seconds) : kDiscardTime);
  bool open = co_await channel_.Handshake();
  while (open && !closing_) {
    open = co_await ServeOne(admitted);
    busy_ = false;
    SetDeadline(kIdleTime);
  }
}

void HttpConnection::Close(bool now) {
  closing_ = true;
  if (busy_ && !now) return;
  *cancelled_ = true;
  boost::system::error_code ignored;
  channel_.socket().close(ignored);
  watchdog_.cancel();
}

void HttpConnection::SetDeadline(std::chrono::seconds from_now) {
  deadline_ = std::chrono::steady_clock::now() + from_now;
  if (deadline_ < watchdog_.expiry()) WatchDeadline();
}

void HttpConnection::WatchDeadline() {
  if (!channel_.socket().is_open()) return;
  watchdog_.expires_at(deadline_);
  watchdog_.async_wait([self = shared_from_this()](boost::system::error_code replaced) {
    if (replaced) return;
    if (std::chrono::steady_clock::now() < self->deadline_) return self->WatchDeadline();
    self->Close(/*now=*/true);
  });
}

void HttpConnection::WatchCaller() {
  channel_.socket().async_wait(Channel::Socket::wait_read, [self = shared_from_this()](auto error) {
    if (error || self->deadline_ != kNever) return;
    pollfd socket{self->channel_.socket().native_handle(), POLLIN | POLLRDHUP, 0};
    // The wait may end for bytes that have been read since.
    if (poll(&socket, 1, 0) <= 0) return self->WatchCaller();
    if (socket.revents != POLLIN) *self->cancelled_ = true;
  });
}

asio::awaitable<bool> HttpConnection::ServeOne(absl::Status admitted) {
  if (unparsed_.size() == 0)
    unparsed_.commit(co_await channel_.ReadSome(unparsed_.prepare(kReadBytes)));
  if (unparsed_.size() == 0) co_return false;
  busy_ = true;
  SetDeadline(std::chrono::seconds(limits_.max_stall_seconds));
  Parser parser;
  parser.header_limit(kMaxHeadBytes);
  parser.body_limit(INT64_MAX);  // The exchange has the limit.
  absl::Status status;
  while (status.ok() && !parser.is_header_done()) status = co_await ParseMore(parser);
  if (absl::IsCancelled(status)) co_return false;

  HttpHead head = HeadOf(parser.get());
  head.peer = peer_;
  head.certificate = NameOfClient(channel_.tls());
  const bool with_body = head.method != "HEAD";
  std::unique_ptr<HttpExchange> exchange = front_end_(std::move(head));
  status.Update(admitted);
  absl::StatusOr<Bytes> body = status.ok() ? absl::StatusOr<Bytes>(Bytes()) : status;
  if (body.ok()) body = co_await ReadBody(parser, *exchange);
  const bool whole = body.ok() || (status.ok() && parser.is_done());
  status = body.status();
  if (body.ok()) co_await Run(*exchange, *std::move(body));
  const HttpResponse response = status.ok() ? exchange->Respond() : exchange->Refuse(status);
  const bool last = !whole || !parser.keep_alive() || response.closes || closing_;
  const bool sent = co_await Send(response, with_body, last);
  exchange.reset();
  if (sent && !whole) co_await DiscardRest();
  co_return sent && !last;
}

asio::awaitable<absl::Status> HttpConnection::ParseMore(Parser& parser) {
  while (true) {
    boost::system::error_code error = http::error::need_more;
    if (unparsed_.size() > 0) unparsed_.consume(parser.put(unparsed_.data(), error));
    if (!error || error == http::error::need_buffer) co_return absl::OkStatus();
    if (error != http::error::need_more)
      co_return Invalid("this is not valid HTTP/1.1: ", error.message());
    if (unparsed_.size() > kMaxHeadBytes) co_return Invalid("the head of a chunk is too long");
    const size_t size = co_await channel_.ReadSome(unparsed_.prepare(kReadBytes));
    if (size == 0) co_return absl::CancelledError("the request broke off, or stalled");
    unparsed_.commit(size);
  }
}

asio::awaitable<absl::StatusOr<Bytes>> HttpConnection::ReadBody(Parser& parser,
                                                                HttpExchange& exchange) {
  const size_t size = parser.content_length().value_or(0);
  absl::Status status = exchange.Begin();
  if (status.ok()) status = exchange.Reserve(static_cast<int64_t>(size));
  if (!status.ok()) co_return status;
  if (absl::EqualsIgnoreCase(std::string(parser.get()[http::field::expect]), "100-continue")) {
    constexpr std::string_view kGoOn = "HTTP/1.1 100 Continue\r\n\r\n";
    const std::vector<asio::const_buffer> interim(1, asio::buffer(kGoOn));
    co_await channel_.Write(interim);
  }
  if (parser.chunked()) co_return co_await ReadChunks(parser, exchange);

  // These bytes need no parser, and go straight to their place.
  absl::StatusOr<WritableBytes> body = WritableBytes::Allocate(size);
  if (!body.ok()) co_return body.status();
  size_t done = asio::buffer_copy(asio::buffer(body->data(), size), unparsed_.data());
  unparsed_.consume(done);
  while (done < size) {
    const size_t more = co_await channel_.ReadSome(asio::buffer(body->data() + done, size - done));
    if (more == 0) co_return absl::CancelledError("the request broke off, or stalled");
    done += more;
  }
  co_return std::move(*body).Finish();
}

asio::awaitable<absl::StatusOr<Bytes>> HttpConnection::ReadChunks(Parser& parser,
                                                                  HttpExchange& exchange) {
  std::string body, part(kReadBytes, '\0');
  while (!parser.is_done()) {
    parser.get().body().data = part.data();
    parser.get().body().size = part.size();
    absl::Status status = co_await ParseMore(parser);
    const size_t size = part.size() - parser.get().body().size;
    if (status.ok()) status = exchange.Reserve(static_cast<int64_t>(size));
    if (!status.ok()) co_return status;
    body.append(part, 0, size);
  }
  co_return Bytes::Own(std::move(body));
}

asio::awaitable<void> HttpConnection::Run(HttpExchange& exchange, Bytes body) {
  finished_.expires_at(kNever);
  deadline_ = kNever;
  WatchCaller();
  exchange.Run(std::move(body), cancelled_, [self = shared_from_this()]() mutable {
    const asio::any_io_executor strand = self->strand();
    asio::post(strand, [self = std::move(self)] { self->finished_.cancel(); });
  });
  boost::system::error_code ignored;
  co_await finished_.async_wait(asio::redirect_error(asio::use_awaitable, ignored));
  channel_.socket().cancel(ignored);
}

asio::awaitable<bool> HttpConnection::Send(const HttpResponse& response, bool with_body,
                                           bool last) {
  size_t size = 0;
  for (const Bytes& part : response.body) size += part.size();
  std::string head = absl::StrCat(
      "HTTP/1.1 ", response.status, " ",
      std::string(http::obsolete_reason(http::int_to_status(response.status))),
      "\r\nContent-Length: ", size, "\r\nConnection: ", last ? "close" : "keep-alive", "\r\n");
  for (const auto& [name, value] : response.headers)
    absl::StrAppend(&head, name, ": ", value, "\r\n");
  head += "\r\n";
  std::vector<asio::const_buffer> parts(1, asio::buffer(head));
  for (const Bytes& part : response.body) {
    if (with_body) parts.emplace_back(part.data(), part.size());
  }
  SetDeadline(std::chrono::seconds(limits_.max_stall_seconds));
  co_return co_await channel_.Write(parts);
}

asio::awaitable<void> HttpConnection::DiscardRest() {
  boost::system::error_code ignored;
  channel_.socket().shutdown(Channel::Socket::shutdown_send, ignored);
  SetDeadline(kDiscardTime);
  for (size_t size = 1; size > 0;)
    size = co_await channel_.ReadSome(unparsed_.prepare(4 * kReadBytes));
}

}  // namespace opserve
