// The requests of one HTTP connection, one after another.
#pragma once

#include "server/http/channel.h"
// clang-format off
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/buffer_body.hpp>
// clang-format on

#include "absl/status/statusor.h"
#include "server/http/exchange.h"
#include "server/limits.h"

namespace opserve {

// Use it only on the strand of its socket.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  template <class T>
  using Awaitable = Channel::Awaitable<T>;

  HttpConnection(Channel::Socket socket, std::shared_ptr<boost::asio::ssl::context> tls,
                 const Limits& limits, const HttpFrontEnd& front_end);

  // Unless `admitted` is OK, the first request is refused with it.
  Awaitable<void> Serve(absl::Status admitted);

  // Ends a connection that waits for a request. With `now` it ends any, and cancels its request.
  void Close(bool now);

  boost::asio::any_io_executor strand() { return finished_.get_executor(); }

 private:
  using Parser = boost::beast::http::request_parser<boost::beast::http::buffer_body>;

  // Whether the connection may go on.
  Awaitable<bool> ServeOne(absl::Status admitted);
  // Reads until `parser` has taken more. CANCELLED if the connection ends first.
  Awaitable<absl::Status> ParseMore(Parser& parser);
  Awaitable<absl::StatusOr<Bytes>> ReadBody(Parser& parser, HttpExchange& exchange);
  Awaitable<absl::StatusOr<Bytes>> ReadChunks(Parser& parser, HttpExchange& exchange);
  Awaitable<void> Run(HttpExchange& exchange, Bytes body);
  Awaitable<bool> Send(const HttpResponse& response, bool with_body, bool last);
  // A socket that is closed with bytes unread is reset, and its caller may lose the response.
  Awaitable<void> DiscardRest();

  // The connection is closed when it passes.
  void SetDeadline(std::chrono::seconds from_now);
  void WatchDeadline();
  // Cancels the running request if its caller goes away.
  void WatchCaller();

  Channel channel_;
  const Limits& limits_;
  const HttpFrontEnd& front_end_;
  std::string peer_;
  boost::beast::flat_buffer unparsed_;
  boost::asio::steady_timer finished_;  // It expires when the running request is done.
  // One timer that lags behind the deadline costs less than one for each read and write.
  boost::asio::steady_timer watchdog_;
  std::chrono::steady_clock::time_point deadline_;  // The latest possible while a request runs.
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>();
  bool busy_ = false;
  bool closing_ = false;
};

}  // namespace opserve
