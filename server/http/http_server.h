// An HTTP/1.1 server: a port, its threads and its connections. It knows no path of its own.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/access/access.h"
#include "server/http/exchange.h"
#include "server/limits.h"

namespace opserve {

class HttpServer {
 public:
  // It has the TLS of `access`, which must outlive it, as must `limits`.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const std::string& address, int threads,
                                                           const Limits& limits,
                                                           const Access& access,
                                                           HttpFrontEnd front_end);

  // Cancels the requests that remain, and waits until their front end has let go of them.
  ~HttpServer();

  // With the port that was bound.
  const std::string& address() const { return address_; }

 private:
  class Impl;

  HttpServer(std::unique_ptr<Impl> impl, std::string address);

  const std::unique_ptr<Impl> impl_;
  const std::string address_;
};

}  // namespace opserve
