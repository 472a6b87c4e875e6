// What the gRPC server needs in order to know who is calling.
#pragma once

#include <memory>

#include "absl/status/status.h"

namespace grpc {
class ServerCredentials;
}

namespace opserve {

class Call;

// Thread-safe. It must outlive the server.
class Authenticator {
 public:
  virtual ~Authenticator() = default;

  // Those of the listening port.
  virtual std::shared_ptr<grpc::ServerCredentials> credentials() const = 0;

  // Tells a call that has just arrived who makes it. An error refuses the call.
  virtual absl::Status Identify(Call& call) const = 0;
};

}  // namespace opserve
