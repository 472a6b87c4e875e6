// Who asks.
#pragma once

#include <string>

namespace opserve {

struct Caller {
  bool local = false;  // Over loopback or a Unix socket.
  // "token 3" (its line in the file), "certificate NAME", or else the connection's address.
  std::string id = {};
  // What the caller sent to find its request in the log, made printable. Each may be empty.
  std::string request_id = {};
  std::string traceparent = {};
  std::string message_id = {};  // The `id` in the request itself. The other two are the call's.
  bool may_control = false;     // It may load and unload models, if the server allows that at all.
};

}  // namespace opserve
