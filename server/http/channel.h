// The bytes of one connection, with or without TLS.
#pragma once

#include <utility>  // Older versions of Asio use it without including it.
// clang-format off
#include <boost/asio/awaitable.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/asio/ip/tcp.hpp>
// clang-format on
#include <memory>
#include <optional>
#include <vector>

namespace opserve {

// For one strand.
class Channel {
 public:
  template <class T>
  using Awaitable = boost::asio::awaitable<T>;
  using Socket = boost::asio::ip::tcp::socket;

  // Without TLS if `tls` is null.
  Channel(Socket socket, std::shared_ptr<boost::asio::ssl::context> tls)
      : plain_(std::move(socket)), context_(std::move(tls)) {
    if (context_) secure_.emplace(plain_, *context_);
  }

  Socket& socket() { return plain_; }
  SSL* tls() { return secure_ ? secure_->native_handle() : nullptr; }

  Awaitable<bool> Handshake() {
    if (secure_) co_await secure_->async_handshake(boost::asio::ssl::stream_base::server, Token());
    co_return !error_;
  }

  // 0 at the end, or after an error.
  Awaitable<size_t> ReadSome(boost::asio::mutable_buffer to) {
    if (secure_) co_return co_await secure_->async_read_some(to, Token());
    co_return co_await plain_.async_read_some(to, Token());
  }

  Awaitable<bool> Write(const std::vector<boost::asio::const_buffer>& from) {
    if (secure_) {
      co_await boost::asio::async_write(*secure_, from, Token());
    } else {
      co_await boost::asio::async_write(plain_, from, boost::asio::transfer_all(), Token());
    }
    co_return !error_;
  }

 private:
  boost::asio::redirect_error_t<boost::asio::use_awaitable_t<>> Token() {
    return boost::asio::redirect_error(boost::asio::use_awaitable, error_);
  }

  Socket plain_;
  std::shared_ptr<boost::asio::ssl::context> context_;
  std::optional<boost::asio::ssl::stream<Socket&>> secure_;
  boost::system::error_code error_;
};

}  // namespace opserve
