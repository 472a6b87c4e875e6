// What a front end gives the HTTP server. It shows nothing of the library beneath that.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "opserve/tensor.h"

namespace opserve {

// All of a request but its body.
struct HttpHead {
  std::string method;
  std::string path;  // Without any query, and not decoded.
  std::string query;
  std::map<std::string, std::string, std::less<>> headers;  // By their names in lower case.
  std::string peer;                                         // Like "ipv4:127.0.0.1:40000".
  std::string certificate;  // The name in the client's, if it has shown one.

  // Empty if there is none.
  std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

struct HttpResponse {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers = {};
  std::vector<Bytes> body = {};
  bool closes = false;  // The connection.
};

// One request, from its head until its response has been sent. For one thread at a time.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  // Before any of the body is read.
  virtual absl::Status Begin() = 0;
  // Before the body grows by so many bytes.
  virtual absl::Status Reserve(int64_t bytes) = 0;
  // It calls `done` once, on any thread. `cancelled` turns true if the caller goes away.
  virtual void Run(Bytes body, std::shared_ptr<const std::atomic<bool>> cancelled,
                   std::function<void()> done) = 0;

  // One of these comes last: after `done`, or after an error.
  virtual HttpResponse Respond() = 0;
  virtual HttpResponse Refuse(absl::Status error) = 0;
};

using HttpFrontEnd = std::function<std::unique_ptr<HttpExchange>(HttpHead)>;

}  // namespace opserve
