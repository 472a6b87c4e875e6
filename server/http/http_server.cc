#include "server/http/http_server.h"

#include "server/http/connection.h"
// clang-format off
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
// clang-format on
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/status_macros.h"
#include "opserve/errors.h"
#include "server/http/tls_contexts.h"
#include "server/log.h"
#include "server/rpc/address.h"

namespace opserve {

namespace asio = boost::asio;
using asio::ip::tcp;

class HttpServer::Impl {
 public:
  Impl(const Limits& limits, const Access& access, HttpFrontEnd front_end)
      : limits_(limits), front_end_(std::move(front_end)), tls_(access) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;

  ~Impl() {
    // Time for the last answers to leave.
    constexpr std::chrono::milliseconds kCloseTimeout(200);
    asio::post(acceptor_.get_executor(), [this] { acceptor_.close(); });
    std::unique_lock lock(mutex_);
    stopping_ = true;
    CloseAll(/*now=*/false);
    emptied_.wait_for(lock, kCloseTimeout, [this] { return connections_.empty(); });
    CloseAll(/*now=*/true);
    lock.unlock();
    threads_.clear();  // Each ends once nothing is left to wait for.
  }

  // Gives the port.
  absl::StatusOr<int> Listen(const std::string& address, int threads) {
    RETURN_IF_ERROR(tls_.Current().status());
    const size_t colon = address.rfind(':');
    absl::string_view host = absl::string_view(address).substr(0, colon);
    const bool ipv6 = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
    try {
      const tcp::endpoint place =
          *tcp::resolver(context_)
               .resolve(ipv6 ? tcp::v6() : tcp::v4(), std::string(host), address.substr(colon + 1))
               .begin();
      acceptor_.open(place.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      if (ipv6) acceptor_.set_option(asio::ip::v6_only(false));
      acceptor_.bind(place);
      acceptor_.listen();
    } catch (const boost::system::system_error& error) {
      return absl::UnavailableError(
          absl::StrCat("cannot listen on ", address, ": ", error.code().message(), "; set --http"));
    }
    const int port = acceptor_.local_endpoint().port();
    asio::co_spawn(acceptor_.get_executor(), Accept(), [](const std::exception_ptr&) {});
    for (int i = 0; i < threads; ++i) threads_.emplace_back([this] { context_.run(); });
    return port;
  }

 private:
  asio::awaitable<void> Accept() {
    // After an error, such as too many open files, trying again at once would only spin.
    constexpr std::chrono::milliseconds kPause(50);
    asio::steady_timer pause(acceptor_.get_executor());
    while (acceptor_.is_open()) {
      boost::system::error_code error;
      tcp::socket socket(asio::make_strand(context_));
      co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
      if (!error) {
        Add(std::move(socket));
      } else if (acceptor_.is_open()) {
        pause.expires_after(kPause);
        co_await pause.async_wait(asio::use_awaitable);
      }
    }
  }

  void Add(tcp::socket socket) {
    boost::system::error_code gone;
    socket.set_option(tcp::no_delay(true), gone);
    const auto tls = tls_.Current();
    if (!tls.ok()) return Log(LogLevel::kError, tls.status().message());
    const std::lock_guard lock(mutex_);
    const int64_t open = std::ssize(connections_);
    // Telling a caller that there is no room takes a connection too.
    if (stopping_ || open >= 2 * limits_.max_streams + 8) return;
    absl::Status admitted;
    if (open >= limits_.max_streams) {
      admitted = WithReason(
          absl::ResourceExhaustedError(absl::StrCat("too many HTTP connections are open, for ",
                                                    FlagOf(limits_, &Limits::max_streams))),
          Reason::kQueueFull);
    }
    const auto connection =
        std::make_shared<HttpConnection>(std::move(socket), *tls, limits_, front_end_);
    connections_.insert(connection);
    asio::co_spawn(connection->strand(), connection->Serve(admitted),
                   [this, connection](const std::exception_ptr& error) {
                     if (error) Log(LogLevel::kError, "an HTTP connection failed unexpectedly");
                     connection->Close(/*now=*/true);
                     const std::lock_guard ending(mutex_);
                     connections_.erase(connection);
                     emptied_.notify_all();
                   });
  }

  void CloseAll(bool now) {
    for (const std::shared_ptr<HttpConnection>& connection : connections_) {
      asio::post(connection->strand(), [connection, now] { connection->Close(now); });
    }
  }

  const Limits& limits_;
  const HttpFrontEnd front_end_;
  TlsContexts tls_;
  asio::io_context context_;
  tcp::acceptor acceptor_{asio::make_strand(context_)};

  std::mutex mutex_;  // Guards connections_ and stopping_.
  std::condition_variable emptied_;
  std::set<std::shared_ptr<HttpConnection>> connections_;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

HttpServer::HttpServer(std::unique_ptr<Impl> impl, std::string address)
    : impl_(std::move(impl)), address_(std::move(address)) {}

HttpServer::~HttpServer() = default;

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address,
                                                              int threads, const Limits& limits,
                                                              const Access& access,
                                                              HttpFrontEnd front_end) {
  if (absl::StartsWith(address, "unix:") || !CheckListenAddress(address).ok()) {
    return Invalid("--http takes HOST:PORT, like 127.0.0.1:8000 or 0.0.0.0:8000");
  }
  auto impl = std::make_unique<Impl>(limits, access, std::move(front_end));
  ASSIGN_OR_RETURN(const int port, impl->Listen(address, threads));
  return std::unique_ptr<HttpServer>(new HttpServer(std::move(impl), WithPort(address, port)));
}

}  // namespace opserve
